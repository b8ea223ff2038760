#include "math/convolution.h"

#include <thread>

#include "math/convolution_method.h"
#include "math/cpu/cpu_device.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

WindowAxis Axis(int in, int taps, int stride = 1, int padding = 0, int dilation = 1,
                bool round_up = false) {
  const int room = in + 2 * padding - (taps - 1) * dilation - 1 + (round_up ? stride - 1 : 0);
  return {in, room / stride + 1, taps, stride, padding, dilation};
}

// Random inputs, and what plain loops add to the random values that the results start with.
struct Problem {
  Problem(const ConvolutionShape& shape, int images, bool add)
      : shape(shape),
        add(add),
        x(RandomValues(images * shape.input_width(), 1)),
        w(RandomValues(shape.filters * shape.filter_width(), 2)),
        b(RandomValues(shape.filters, 3)),
        dy(RandomValues(images * shape.output_width(), 4)),
        y(Start(dy)),
        dx(Start(x)),
        dw(Start(w)),
        db(Start(b)) {
    for (int o = 0; o < static_cast<int>(y.size()); ++o) AddOutput(o);
  }

  std::vector<double> Start(const std::vector<float>& values) const {
    return add ? std::vector<double>(values.begin(), values.end())
               : std::vector<double>(values.size());
  }

  void AddOutput(int o) {
    const WindowAxis &v = shape.windows.y, &h = shape.windows.x;
    const int depth = shape.channels / shape.groups, plane = o / (v.out * h.out);
    const int image = plane / shape.filters, filter = plane % shape.filters;
    const int first = image * shape.channels + filter / (shape.filters / shape.groups) * depth;
    y[o] += b[filter];
    db[filter] += dy[o];
    for (int channel = 0; channel < depth; ++channel) {
      for (int tap = 0; tap < v.taps * h.taps; ++tap) {
        const int row = o / h.out % v.out * v.stride - v.padding + tap / h.taps * v.dilation;
        const int col = o % h.out * h.stride - h.padding + tap % h.taps * h.dilation;
        if (row < 0 || row >= v.in || col < 0 || col >= h.in) continue;
        const int i = ((first + channel) * v.in + row) * h.in + col;
        const int k = (filter * depth + channel) * v.taps * h.taps + tap;
        y[o] += double{x[i]} * w[k];
        dx[i] += double{dy[o]} * w[k];
        dw[k] += double{dy[o]} * x[i];
      }
    }
  }

  void Check(Device& device, const Convolution& convolution, bool to_images = true,
             bool to_filters = true) const {
    const int in = shape.input_width(), out = shape.output_width(), width = shape.filter_width();
    const Matrix on_x = Uploaded(device, x, in), on_w = Uploaded(device, w, width);
    const Matrix on_b = Uploaded(device, b), on_dy = Uploaded(device, dy, out);
    Matrix on_y = Uploaded(device, dy, out), on_dx = Uploaded(device, x, in);
    Matrix on_dw = Uploaded(device, w, width), on_db = Uploaded(device, b, shape.filters);
    const auto scratch = [&](int64_t size) { return Uploaded(device, std::vector(size, NAN)); };
    const auto target = [&](Matrix& matrix, bool wanted) {
      return wanted ? Gradient::Target{matrix.view(), add} : Gradient::Target{};
    };
    convolution.Forward(on_x.view(), on_w.view(), on_b.data(), target(on_y, true),
                        scratch(convolution.ForwardScratch(on_x.rows())).data());
    convolution.Backward(on_x.view(), on_w.view(), on_dy.view(),
                         {target(on_dx, to_images), target(on_dw, to_filters), target(on_db, true)},
                         scratch(convolution.BackwardScratch(on_x.rows())).data());
    EXPECT_TRUE(AllNear(Download(on_y), y));
    EXPECT_TRUE(AllNear(Download(on_db), db));
    EXPECT_TRUE(to_images ? AllNear(Download(on_dx), dx) : AllNear(Download(on_dx), x));
    EXPECT_TRUE(to_filters ? AllNear(Download(on_dw), dw) : AllNear(Download(on_dw), w));
  }

  ConvolutionShape shape;
  bool add;
  std::vector<float> x, w, b, dy;
  std::vector<double> y, dx, dw, db;
};

const ConvolutionShape kGrouped{{Axis(7, 3, 2, 1), Axis(6, 2, 1, 0, 2)}, 4, 6, 2};
const ConvolutionShape kTiled{{Axis(5, 3, 1, 1), Axis(9, 3)}, 16, 32};

const ConvolutionShape kShapes[] = {
    {{Axis(1, 1), Axis(1, 1)}, 1, 1},
    {{Axis(6, 3, 1, 1), Axis(19, 3, 1, 1)}, 1, 5},
    {{Axis(5, 3, 1, 1), Axis(5, 3, 1, 1)}, 3, 8},
    {{Axis(4, 1), Axis(3, 1, 2)}, 16, 16},
    {{Axis(5, 3, 1, 1), Axis(4, 3, 2, 1)}, 8, 8, 8},
    {{Axis(6, 3, 2, 0, 1, true), Axis(5, 2, 4, 1, 1, true)}, 8, 8},
    {{Axis(2, 2, 1, 3), Axis(3, 5, 1, 2, 1)}, 8, 16},  // Some windows hold only padding.
    kGrouped,
    kTiled,
};

using Convolutions = OnDevice;
PM_TEST_ON_EVERY_DEVICE(Convolutions);

TEST_P(Convolutions, MatchPlainLoops) {
  for (const ConvolutionShape& shape : kShapes) {
    SCOPED_TRACE(&shape - kShapes);
    const Convolution convolution(device(), shape);
    Problem(shape, 1, /*add=*/true).Check(device(), convolution);
    const Problem problem(shape, 3, /*add=*/false);
    problem.Check(device(), convolution, /*to_images=*/true, /*to_filters=*/false);
    problem.Check(device(), convolution, /*to_images=*/false, /*to_filters=*/true);
  }
}

TEST_P(Convolutions, CutABatchIntoSlices) {
  Problem(kGrouped, 5, false)
      .Check(device(), {device(), kGrouped, UnfoldedConvolution(kGrouped, 2)});
}

TEST(WinogradConvolutions, CoverManyImagesOrManyTiles) {
  CpuDevice device(3);
  const ConvolutionShape small{{Axis(2, 3, 1, 2), Axis(9, 3, 1, 4)}, 16, 16};
  const ConvolutionShape large{{Axis(5, 3, 1, 1), Axis(99, 3, 1, 1)}, 16, 16};
  for (const auto& [shape, images] : {std::pair(small, 38), std::pair(large, 2)}) {
    auto method = cpu::WinogradConvolution(shape);
    ASSERT_TRUE(method);
    Problem(shape, images, false).Check(device, {device, shape, std::move(method)});
  }
}

TEST(CpuConvolutions, CanBeSharedByThreads) {
  CpuDevice device(1);
  for (const ConvolutionShape& shape : {kGrouped, kTiled}) {
    const Convolution convolution(device, shape);
    std::vector<std::jthread> threads;
    for (const int images : {1, 2, 3, 4}) {
      threads.emplace_back([&, images] {
        const Problem problem(shape, images, false);
        for (int round = 0; round < 10; ++round) problem.Check(device, convolution);
      });
    }
  }
}

}  // namespace
}  // namespace paddle_mini
