#include "math/convolution.h"

#include <algorithm>
#include <exception>

#include "math/convolution_method.h"
#include "math/cpu/halving.h"
#include "math/dense.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// A GPU unfolds this many values at a time, or one image if that is more.
constexpr int64_t kUnfoldedValues = int64_t{1} << 25;

// On one channel, filters up to this size do too little work to earn back oneDNN's reorders.
constexpr int kFewTaps = 49;

std::unique_ptr<ConvolutionMethod> QuickestMethod(const Device& device,
                                                  const ConvolutionShape& shape) {
  if (!device.is_host()) {
    const int64_t rows = int64_t{shape.groups} * shape.filter_width() + shape.filters;
    const int64_t images = kUnfoldedValues / (rows * shape.windows.places());
    return UnfoldedConvolution(shape, static_cast<int>(std::max<int64_t>(images, 1)));
  }
  if (auto winograd = cpu::WinogradConvolution(shape)) return winograd;
  if (shape.channels == 1 && shape.windows.taps() <= kFewTaps) return UnfoldedConvolution(shape, 1);
  return cpu::OneDnnConvolution(shape);
}

int CountShares(const Device& device, int images) {
  if (!device.is_host()) return 1;
  return std::clamp(images, 1, static_cast<const CpuDevice&>(device).threads());
}

// Calls body(device, share, first image, count) for each slice. On the CPU one thread takes all the
// slices of a share, and all the loops within them, so that a slice stays in that thread's cache.
template <class Body>
void ForEachSlice(Device& device, int images, int slice_images, const Body& body) {
  const int shares = CountShares(device, images);
  const auto run = [&](Device& worker, int share) {
    const auto start = [&](int64_t index) { return static_cast<int>(images * index / shares); };
    for (int first = start(share); first < start(share + 1); first += slice_images) {
      body(worker, share, first, std::min(slice_images, start(share + 1) - first));
    }
  };
  if (!device.is_host()) return run(device, 0);
  static_cast<CpuDevice&>(device).ParallelFor(shares, INT64_MAX, [&](int begin, int end) {
    CpuDevice worker(1);
    for (int share = begin; share < end; ++share) run(worker, share);
  });
}

struct PutBiasedKernel {
  ConstMatrixView in;
  const float* bias;
  int filters;
  int places;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const float shift = bias ? bias[plane % filters] : 0;
    const float* from = PlaneOf(in, plane, filters, places);
    const Gradient::Target to{{PlaneOf(out.view, plane, filters, places), 1, places}, out.add};
    lanes.For(places, [&](int i) { to.Put(0, i, from[i] + shift); });
  }
};

struct AddPlaneSumsKernel {
  ConstMatrixView in;
  int places;
  float* sums;

  // A GPU's team is far larger than a plane, so it takes all the images at once.
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int filter, Lanes lanes) const {
    const float sum = lanes.Sum(
        in.rows * places, [&](int i) { return in(i / places, filter * places + i % places); });
    lanes.Once([&] { sums[filter] += sum; });
  }

  PM_HOST_DEVICE void operator()(int filter, cpu::VectorLanes lanes) const {
    float sum = 0;
    for (int image = 0; image < in.rows; ++image) {
      const float* plane = &in(image, filter * places);
      sum += lanes.Sum(places, [&](int i) { return plane[i]; });
    }
    lanes.Once([&] { sums[filter] += sum; });
  }
};

// Adds the other shares' `count` values to the first's.
struct GatherSharesKernel {
  float* first;
  int shares;
  int64_t share_size;
  int64_t count;

  static constexpr int kRun = 4096;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int run, Lanes lanes) const {
    const int64_t start = int64_t{run} * kRun;
    const auto length = static_cast<int>(Min(count - start, int64_t{kRun}));
    for (int share = 1; share < shares; ++share) {
      lanes.For(length, [&](int i) { first[start + i] += first[share * share_size + start + i]; });
    }
  }
};

}  // namespace

// Offsets into scratch memory. The last four are the first share's, and the others' follow.
struct Convolution::Layout {
  int shares;
  int64_t share_size;
  int64_t size;
  int64_t packed_filters;
  int64_t unpacked_sums;
  int64_t filter_sums;
  int64_t bias_sums;
  int64_t result;
  int64_t work;
};

Convolution::Convolution(Device& device, const ConvolutionShape& shape)
    : Convolution(device, shape, QuickestMethod(device, shape)) {}

Convolution::Convolution(Device& device, const ConvolutionShape& shape,
                         std::unique_ptr<const ConvolutionMethod> method)
    : device_(device), shape_(shape), method_(std::move(method)) {}

Convolution::Convolution(Convolution&&) noexcept = default;
Convolution::~Convolution() = default;

Convolution::Layout Convolution::LayOut(int images, bool backward) const {
  const int slice = std::clamp(images, 1, method_->slice_images());
  const ConvolutionMethod::Memory memory = method_->MemoryFor(slice);
  ScratchParts parts;
  Layout layout{.shares = CountShares(device_, images)};
  layout.packed_filters = parts.Take(memory.packed_filters);
  layout.unpacked_sums = parts.Take(backward ? int64_t{shape_.filters} * shape_.filter_width() : 0);
  layout.filter_sums = parts.Take(backward ? memory.filter_sums : 0);
  layout.bias_sums = parts.Take(shape_.filters);
  layout.result = parts.Take(
      std::max<int64_t>(int64_t{slice} * (backward ? shape_.input_width() : shape_.output_width()),
                        shape_.output_width() / 4));
  layout.work = parts.Take(memory.work);
  layout.share_size = parts.size() - layout.filter_sums;
  layout.size = layout.filter_sums + layout.shares * layout.share_size;
  return layout;
}

bool Convolution::can_halve() const {
  return device_.is_host() && method_->works_by_pixel() && shape_.windows.y.out % 2 == 0 &&
         shape_.windows.x.out % 2 == 0;
}

int64_t Convolution::ForwardScratch(int images) const { return LayOut(images, false).size; }
int64_t Convolution::BackwardScratch(int images) const { return LayOut(images, true).size; }

void Convolution::Forward(ConstMatrixView images, ConstMatrixView filters, const float* bias,
                          Gradient::Target out, float* scratch, View<Winners> winners) const {
  const Layout at = LayOut(images.rows, false);
  const float* packed =
      method_->Pack(filters, false, scratch + at.packed_filters, scratch + at.work);
  const int places = shape_.windows.places();
  const auto convolve = [&](Device& worker, int share, int first, int count) {
    float* own = scratch + share * at.share_size;
    const ConvolutionMethod::Slice slice{worker, images.Rows(first, count), packed, own + at.work};
    const Gradient::Target to{out.view.Rows(first, count), out.add};
    if (winners) {
      method_->Forward(slice, {});
      return cpu::PutHalved(
          {shape_, method_->ByPixel(slice), winners.Rows(first, count), own + at.result}, bias,
          to.view);
    }
    const MatrixView result(own + at.result, count, shape_.output_width());
    method_->Forward(slice, result);
    ForEachLongRow(worker, count * shape_.filters, places, places,
                   PutBiasedKernel{result, bias, shape_.filters, places, to});
  };
  ForEachSlice(device_, images.rows, method_->slice_images(), convolve);
}

void Convolution::Backward(ConstMatrixView images, ConstMatrixView filters,
                           ConstMatrixView out_gradient, const Gradients& gradients, float* scratch,
                           View<Winners> winners) const {
  const Layout at = LayOut(images.rows, true);
  const float* packed = gradients.images ? method_->Pack(filters, true, scratch + at.packed_filters,
                                                         scratch + at.work)
                                         : nullptr;
  float* const sums = scratch + at.filter_sums;
  const int64_t num_sums = at.bias_sums + shape_.filters - at.filter_sums;
  for (int share = 0; share < at.shares; ++share) {
    device_.FillBytes(sums + share * at.share_size, 0, num_sums * sizeof(float));
  }

  const auto differentiate = [&](Device& worker, int share, int first, int count) {
    float* own = scratch + share * at.share_size;
    const ConvolutionMethod::Slice slice{worker, images.Rows(first, count), packed, own + at.work};
    const ConstMatrixView arriving = out_gradient.Rows(first, count);
    const int places = arriving.cols / shape_.filters;
    if (gradients.bias && !winners) {
      ForEachLongRow(worker, shape_.filters, count * places, count * places,
                     AddPlaneSumsKernel{arriving, places, own + at.bias_sums});
    }
    if (winners) {
      cpu::PutUnhalved(
          {shape_, method_->ByPixel(slice), winners.Rows(first, count), own + at.result},
          gradients.bias ? own + at.bias_sums : nullptr, arriving);
    }
    const MatrixView wanted =
        gradients.images ? gradients.images.view.Rows(first, count) : MatrixView();
    const bool is_in_place = !wanted || (!gradients.images.add && wanted.stride == wanted.cols);
    const MatrixView result =
        is_in_place ? wanted : MatrixView(own + at.result, count, images.cols);
    method_->Backward(slice, winners ? ConstMatrixView() : arriving, result,
                      gradients.filters ? own + at.filter_sums : nullptr);
    if (!is_in_place) PutScaled(worker, 1, result, {wanted, gradients.images.add});
  };
  ForEachSlice(device_, images.rows, method_->slice_images(), differentiate);

  if (at.shares > 1) {
    constexpr int kRun = GatherSharesKernel::kRun;
    ForEachRow(device_, static_cast<int>((num_sums + kRun - 1) / kRun), kRun,
               GatherSharesKernel{sums, at.shares, at.share_size, num_sums});
  }
  if (gradients.filters) {
    const float* unpacked = method_->Unpack(sums, scratch + at.unpacked_sums, scratch + at.work);
    PutScaled(device_, 1, {unpacked, filters.rows, filters.cols}, gradients.filters);
  }
  if (gradients.bias) {
    PutScaled(device_, 1, {scratch + at.bias_sums, 1, shape_.filters}, gradients.bias);
  }
}

}  // namespace paddle_mini
