#include <algorithm>

#include "layers/image/geometry.h"
#include "math/launch.h"
#include "math/short_loop.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx_form.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

enum class PoolMethod { kMax, kMeanOfPixels, kMeanOfWindow };

struct PoolType {
  std::string_view name;
  PoolMethod pooling;
};

constexpr PoolType kPoolTypes[] = {
    {"max-projection", PoolMethod::kMax},
    {"avg-projection", PoolMethod::kMeanOfPixels},
    {"max-pool-with-mask", PoolMethod::kMax},
    {"cudnn-max-pool", PoolMethod::kMax},
    {"cudnn-avg-pool", PoolMethod::kMeanOfPixels},
    {"cudnn-avg-incl-pad-pool", PoolMethod::kMeanOfWindow},
};

// A kernel's item is one plane of one image.
struct Planes {
  Windows windows;
  int channels;
  PoolMethod pooling;

  template <class T>
  PM_HOST_DEVICE T* In(View<T> images, int plane) const {
    return PlaneOf(images, plane, channels, windows.pixels());
  }

  template <class T>
  PM_HOST_DEVICE T* Out(View<T> images, int plane) const {
    return PlaneOf(images, plane, channels, windows.places());
  }

  // Calls f(place, the number of the image's pixels in that window).
  template <class Lanes, class F>
  PM_HOST_DEVICE void ForPlaces(Lanes lanes, const F& f) const {
    for (int y = 0; y < windows.y.out; ++y) {
      const int rows = Covered(windows.y, y);
      lanes.For(windows.x.out,
                [&](int x) { f(y * windows.x.out + x, rows * Covered(windows.x, x)); });
    }
  }

  PM_HOST_DEVICE float Mean(float sum, int pixels) const {
    const int count = pooling == PoolMethod::kMeanOfWindow ? windows.taps() : Max(pixels, 1);
    return sum / static_cast<float>(count);
  }

  // The usual case, which has kernels of its own.
  bool IsMaxOfTwoByTwo() const {
    const auto halves = [](const WindowAxis& axis) {
      return axis.taps == 2 && axis.stride == 2 && axis.padding == 0 && axis.in % 2 == 0;
    };
    return pooling == PoolMethod::kMax && halves(windows.y) && halves(windows.x);
  }

  PM_HOST_DEVICE static int Covered(const WindowAxis& axis, int place) {
    const int first = axis.Pixel(place, 0);
    return Max(Min(first + axis.taps, axis.in) - Max(first, 0), 0);
  }
};

struct PoolKernel {
  Planes planes;
  ConstMatrixView x;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const Windows& windows = planes.windows;
    const float* in = planes.In(x, plane);
    float* out = planes.Out(y, plane);
    if (planes.pooling == PoolMethod::kMax) {
      planes.ForPlaces(lanes, [&](int o, int pixels) { out[o] = Where(pixels > 0, -kInfinity); });
      for (int tap = 0; tap < windows.taps(); ++tap) {
        windows.ForTap(tap, lanes, [&](int64_t o, int64_t i) { out[o] = Larger(out[o], in[i]); });
      }
      return;
    }
    lanes.For(windows.places(), [&](int o) { out[o] = 0; });
    for (int tap = 0; tap < windows.taps(); ++tap) {
      windows.ForTap(tap, lanes, [&](int64_t o, int64_t i) { out[o] += in[i]; });
    }
    planes.ForPlaces(lanes, [&](int o, int pixels) { out[o] = planes.Mean(out[o], pixels); });
  }
};

struct PoolSlopeKernel {
  Planes planes;
  ConstMatrixView x;
  ConstMatrixView y;
  ConstMatrixView dy;
  MatrixView shares;  // For a mean: room for what each pixel of a window gets.
  Gradient::Target dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const Windows& windows = planes.windows;
    const float* arriving = planes.Out(dy, plane);
    float* to = planes.In(dx.view, plane);
    if (!dx.add) lanes.For(windows.pixels(), [&](int i) { to[i] = 0; });
    if (planes.pooling == PoolMethod::kMax) {
      const float *in = planes.In(x, plane), *out = planes.Out(y, plane);
      for (int tap = 0; tap < windows.taps(); ++tap) {
        windows.ForTap(tap, lanes,
                       [&](int64_t o, int64_t i) { to[i] += Where(in[i] == out[o], arriving[o]); });
      }
      return;
    }
    float* share = planes.Out(shares, plane);
    planes.ForPlaces(lanes,
                     [&](int o, int pixels) { share[o] = planes.Mean(arriving[o], pixels); });
    for (int tap = 0; tap < windows.taps(); ++tap) {
      windows.ForTap(tap, lanes, [&](int64_t o, int64_t i) { to[i] += share[o]; });
    }
  }
};

struct TwoByTwoKernel {
  Planes planes;
  ConstMatrixView x;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const int64_t cols = planes.windows.x.out;
    const float* top = planes.In(x, plane);
    float* out = planes.Out(y, plane);
    for (int row = 0; row < planes.windows.y.out; ++row, top += 4 * cols, out += cols) {
      const float* bottom = top + 2 * cols;
      ShortFor(lanes, planes.windows.x.out, [&](int64_t o) {
        out[o] =
            Larger(Larger(top[2 * o], top[2 * o + 1]), Larger(bottom[2 * o], bottom[2 * o + 1]));
      });
    }
  }
};

// Overwrites dx.
struct TwoByTwoSlopeKernel {
  Planes planes;
  ConstMatrixView x;
  ConstMatrixView y;
  ConstMatrixView dy;
  MatrixView dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int plane, Lanes lanes) const {
    const int64_t cols = planes.windows.x.out;
    const float* in = planes.In(x, plane);
    const float *out = planes.Out(y, plane), *arriving = planes.Out(dy, plane);
    float* to = planes.In(dx, plane);
    for (int64_t row = 0; row < planes.windows.y.out; ++row) {
      ShortFor(lanes, planes.windows.x.out, [&](int64_t col) {
        const float most = out[row * cols + col], slope = arriving[row * cols + col];
        const auto put = [&](int64_t i) { to[i] = Where(in[i] == most, slope); };
        const int64_t top = 4 * row * cols + 2 * col, bottom = top + 2 * cols;
        put(top);
        put(top + 1);
        put(bottom);
        put(bottom + 1);
      });
    }
  }
};

PoolMethod ReadPooling(const LayerSetup& setup, const std::string& field, const std::string& type,
                       bool exclude_mode) {
  const auto* found = std::ranges::find(kPoolTypes, type, &PoolType::name);
  if (found == std::end(kPoolTypes)) {
    std::vector<std::string> names;
    for (const PoolType& known : kPoolTypes) names.emplace_back(known.name);
    setup.Reject(field, Cat("unknown pool_type ", Quote(type), ". ", Suggest(type, names)));
  }
  if (!exclude_mode && found->pooling == PoolMethod::kMax) {
    setup.Reject(field, "a max does not use exclude_mode. Remove it.");
  }
  return exclude_mode ? found->pooling : PoolMethod::kMeanOfWindow;
}

Planes FromOptions(const LayerSetup& setup) {
  const Options& options = setup.options();
  const InputImage image = FindInputImage(setup, 0, "options", options.Integer("channels"), {});
  const Extent size = options.Text("pool_size") == "all"
                          ? Extent{image.size.height, image.size.width}
                          : ExtentOption(setup, "pool_size");
  const WindowConfig window{
      .size = size,
      .stride = options.Text("stride") == "pool_size" ? size : ExtentOption(setup, "stride"),
      .padding = ExtentOption(setup, "padding"),
      .round_up = true};
  return {SlideWindows(setup, "options", image.size, window), image.channels,
          ReadPooling(setup, "options", options.Text("pool_type") + "-projection",
                      options.Flag("exclude_mode"))};
}

Planes FromConf(const LayerSetup& setup, const PoolConfig& conf) {
  const std::string field = "inputs[0].pool_conf";
  CheckLegacyConf(setup, field, conf,
                  {"pool_type", "pool_size", "stride", "padding", "exclude_mode", "channels"});
  if (conf.start() != 0) setup.Reject(field, "it does not use start. Use padding.");
  const InputImage image = FindInputImage(setup, 0, field, conf.channels(), StatedSize(conf));
  const WindowConfig window{
      .size = {conf.has_size_y() ? conf.size_y() : conf.size_x(), conf.size_x()},
      .stride = {conf.has_stride_y() ? conf.stride_y() : conf.stride(), conf.stride()},
      .padding = {conf.has_padding_y() ? conf.padding_y() : conf.padding(), conf.padding()},
      .round_up = true};
  return {SlideWindows(setup, field, image.size, window), image.channels,
          ReadPooling(setup, field, conf.pool_type(), conf.exclude_mode())};
}

class Pool final : public Layer, public OnnxForm, public MaxOfTwoByTwo {
 public:
  explicit Pool(LayerSetup& setup) {
    const auto& inputs = setup.config().inputs();
    planes_ = !inputs.empty() && inputs[0].has_pool_conf() ? FromConf(setup, inputs[0].pool_conf())
                                                           : FromOptions(setup);
    SetOutputPlanes(setup, planes_.channels, planes_.windows);
  }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    if (planes_.IsMaxOfTwoByTwo()) return Run(call, TwoByTwoKernel{planes_, x, call.output()});
    Run(call, PoolKernel{planes_, x, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const Gradient::Target dx = NextOrNone(call.input_gradient(0));
    if (!dx) return;
    const ConstMatrixView x = call.input(0).value, y = call.output(), dy = call.output_gradient();
    if (planes_.IsMaxOfTwoByTwo() && !dx.add) {
      return Run(call, TwoByTwoSlopeKernel{planes_, x, y, dy, dx.view});
    }
    const MatrixView shares =
        planes_.pooling == PoolMethod::kMax ? MatrixView() : call.Scratch(0, y.rows, y.cols);
    Run(call, PoolSlopeKernel{planes_, x, y, dy, shares, dx});
  }

  bool Halves(const Windows& producer) const override {
    return planes_.IsMaxOfTwoByTwo() && planes_.windows.y.in == producer.y.out &&
           planes_.windows.x.in == producer.x.out;
  }

  // Runtimes differ on windows that overhang, so the image is padded to fit its windows exactly.
  OnnxValue ToOnnx(OnnxCall& call) const override {
    const auto& [y, x] = planes_.windows;
    const bool is_max = planes_.pooling == PoolMethod::kMax;
    OnnxValue images = call.input(0).Reshape({-1, planes_.channels, y.in, x.in});
    const OnnxDims pads = {
        0, 0, y.padding, x.padding, 0, 0, std::max(y.Overhang(), 0), std::max(x.Overhang(), 0)};
    const bool is_padded = std::ranges::max(pads) > 0;
    // ONNX Runtime would fold a Pad of zeros into the pooling, which takes less padding than we do.
    const double filler =
        is_max ? std::numeric_limits<float>::lowest() : std::numeric_limits<float>::min();
    if (is_padded) images = images.Op("Pad", {images.Integers(pads), images.Scalar(filler)});
    images = images.Op(
        is_max ? "MaxPool" : "AveragePool", {},
        {{"kernel_shape", OnnxDims{y.taps, x.taps}}, {"strides", OnnxDims{y.stride, x.stride}}});
    if (!is_padded) return call.AsOutputRows(images);
    std::vector<double> factors;
    for (int place = 0; place < planes_.windows.places(); ++place) {
      const int pixels = Planes::Covered(y, place / x.out) * Planes::Covered(x, place % x.out);
      factors.push_back(pixels == 0 ? 0
                        : is_max
                            ? 1
                            : planes_.Mean(static_cast<float>(planes_.windows.taps()), pixels));
    }
    return call.AsOutputRows(images * images.Vector(factors).Reshape({y.out, x.out}));
  }

 private:
  template <class Kernel>
  void Run(LayerCall& call, const Kernel& kernel) const {
    ForEachRow(call.device(), call.output().rows * planes_.channels,
               int64_t{planes_.windows.places()} * planes_.windows.taps(), kernel);
  }

  Planes planes_;
};

const RegisterLayer<Pool> kPool({
    .type = "pool",
    .doc =
        "Max or average pooling over the windows of each channel. A side has ⌈(in + 2 padding - "
        "pool_size) / stride⌉ + 1 pixels. Windows are cut to the image, so padding never wins a "
        "max, and one with no pixel gives 0. Every pixel tied for a max gets the whole gradient.",
    .inputs = {{"image", InputKind::kDense}},
    .options = {{"pool_type", OptionType::kText, "max", "The kind of pooling.", {"max", "avg"}},
                {"pool_size", OptionType::kText, "2",
                 "The window size: one number, height and width as in `3x5`, or `all` for the "
                 "whole image."},
                {"stride", OptionType::kText, "pool_size", "The step between windows, in pixels."},
                {"padding", OptionType::kText, "0",
                 "The padding before the image's first row and column, in pixels."},
                {"exclude_mode", OptionType::kFlag, "true",
                 "Average pooling does not count padding in its divisor."},
                {"channels", OptionType::kInteger, "0",
                 "The number of channels, for a square input whose image size is not known. 0 uses "
                 "the input's own, or else 1."}},
    .fields = {"pool_conf"},
    .example = R"pb(layers { name: "x" type: "data" size: 72 height: 6 width: 6 }
                    layers { name: "halved" type: "pool" input: "x" }
                    layers { name: "overlapped" type: "pool" input: "halved" options { key: "stride" value: "1" } }
                    layers { name: "mean" type: "pool" input: "overlapped" options { key: "pool_type" value: "avg" } options { key: "padding" value: "1" } })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
