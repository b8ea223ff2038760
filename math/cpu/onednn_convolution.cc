// oneDNN's convolutions, an image at a time. So one set of primitives serves every batch size, and
// an image is still in the cache when it is reordered to or from oneDNN's blocked layouts.

#include <algorithm>
#include <dnnl.hpp>

#include "math/convolution_method.h"
#include "math/cpu/onednn_call.h"
#include "math/dense.h"

namespace paddle_mini::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;

int64_t FloatsIn(const Desc& desc) {
  return static_cast<int64_t>((desc.get_size() + sizeof(float) - 1) / sizeof(float));
}

// Threads can share a primitive only if each brings its own scratchpad.
dnnl::primitive_attr OwnScratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

// oneDNN 3 merged a primitive's two descriptors. `hint` is the forward one, for a backward one.
template <class Primitive, class... Arguments, class... Hint>
typename Primitive::primitive_desc Describe(const dnnl::engine& engine,
                                            const std::tuple<Arguments...>& arguments,
                                            const Hint&... hint) {
  const auto describe = [&](const Arguments&... each) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
    return {engine, each..., hint..., OwnScratchpad()};
#else
    return {typename Primitive::desc(each...), OwnScratchpad(), engine, hint...};
#endif
  };
  return std::apply(describe, arguments);
}

// A primitive, and the name and layout of each argument: its inputs, and then its output.
class Step {
 public:
  using Arguments = std::vector<std::pair<int, Desc>>;

  Step() = default;
  Step(const dnnl::primitive_desc_base& desc, Arguments arguments)
      : primitive_(desc.get()),
        engine_(desc.get_engine()),
        arguments_(std::move(arguments)),
        scratchpad_(desc.scratchpad_desc()) {}

  const Desc& layout(int argument) const { return arguments_[argument].second; }
  const Desc& scratchpad() const { return scratchpad_; }

  void Run(std::initializer_list<const float*> values, float* scratchpad) const {
    const OneDnnCall call;
    std::unordered_map<int, dnnl::memory> bound;
    bound.emplace(DNNL_ARG_SCRATCHPAD, dnnl::memory(scratchpad_, engine_, scratchpad));
    const float* const* value = values.begin();
    for (const auto& [name, desc] : arguments_) {
      bound.emplace(name, dnnl::memory(desc, engine_, const_cast<float*>(*value++)));
    }
    dnnl::stream stream(engine_);
    primitive_.execute(stream, bound);
    stream.wait();
  }

 private:
  dnnl::primitive primitive_;
  dnnl::engine engine_;
  Arguments arguments_;
  Desc scratchpad_;
};

// A convolution, with the reorders from our layouts to those of its two inputs, and from its
// output.
struct Pass {
  Step convolve;
  Step first;
  Step second;
  Step result;
};

class OneDnn final : public ConvolutionMethod {
 public:
  explicit OneDnn(const ConvolutionShape& shape) {
    const OneDnnCall call;
    const WindowAxis &y = shape.windows.y, &x = shape.windows.x;
    const Dims in_dims{1, shape.channels, y.in, x.in}, out_dims{1, shape.filters, y.out, x.out};
    Dims filter_dims{shape.filters / shape.groups, shape.channels / shape.groups, y.taps, x.taps};
    if (shape.groups > 1) filter_dims.insert(filter_dims.begin(), shape.groups);
    const auto desc = [](const Dims& dims, Tag tag) {
      return Desc(dims, dnnl::memory::data_type::f32, tag);
    };
    const Desc in = desc(in_dims, Tag::nchw), out = desc(out_dims, Tag::nchw);
    const Desc filters = desc(filter_dims, shape.groups > 1 ? Tag::goihw : Tag::oihw);
    // An output size that was rounded up reads past the padding.
    const auto padding_after = [](const WindowAxis& axis) {
      return std::max(axis.padding, axis.Pixel(axis.out - 1, axis.taps - 1) + 1 - axis.in);
    };
    const std::tuple arguments(
        dnnl::algorithm::convolution_direct, desc(in_dims, Tag::any), desc(filter_dims, Tag::any),
        desc(out_dims, Tag::any), Dims{y.stride, x.stride}, Dims{y.dilation - 1, x.dilation - 1},
        Dims{y.padding, x.padding}, Dims{padding_after(y), padding_after(x)});

    const auto f = Describe<dnnl::convolution_forward>(
        engine_, std::tuple_cat(std::tuple(dnnl::prop_kind::forward_training), arguments));
    forward_ = Connect(in, filters, out,
                       {f,
                        {{DNNL_ARG_SRC, f.src_desc()},
                         {DNNL_ARG_WEIGHTS, f.weights_desc()},
                         {DNNL_ARG_DST, f.dst_desc()}}});
    const auto d = Describe<dnnl::convolution_backward_data>(engine_, arguments, f);
    to_images_ = Connect(out, filters, in,
                         {d,
                          {{DNNL_ARG_DIFF_DST, d.diff_dst_desc()},
                           {DNNL_ARG_WEIGHTS, d.weights_desc()},
                           {DNNL_ARG_DIFF_SRC, d.diff_src_desc()}}});
    const auto w = Describe<dnnl::convolution_backward_weights>(engine_, arguments, f);
    to_filters_ = Connect(out, in, filters,
                          {w,
                           {{DNNL_ARG_DIFF_DST, w.diff_dst_desc()},
                            {DNNL_ARG_SRC, w.src_desc()},
                            {DNNL_ARG_DIFF_WEIGHTS, w.diff_weights_desc()}}});
  }

  int slice_images() const override { return 1; }

  Memory MemoryFor(int /*images*/) const override {
    return {.packed_filters = std::max(FloatsIn(forward_.convolve.layout(1)),
                                       FloatsIn(to_images_.convolve.layout(1))),
            .filter_sums = FloatsIn(to_filters_.convolve.layout(2)),
            .work = kNumSlots * slot_size_};
  }

  const float* Pack(ConstMatrixView filters, bool backward, float* packed,
                    float* work) const override {
    return Reorder((backward ? to_images_ : forward_).second, filters.data, packed, work);
  }

  const float* Unpack(const float* filter_sums, float* unpacked, float* work) const override {
    return Reorder(to_filters_.result, filter_sums, unpacked, work);
  }

  void Forward(const Slice& slice, MatrixView out) const override {
    const float* image = Reorder(forward_.first, slice.images.data, At(slice, kFirst), slice.work);
    ApplyFilters(forward_, slice, image, out.data);
  }

  void Backward(const Slice& slice, ConstMatrixView out_gradient, MatrixView image_gradient,
                float* filter_sums) const override {
    const float* arriving = nullptr;
    if (image_gradient) {
      arriving = Reorder(to_images_.first, out_gradient.data, At(slice, kFirst), slice.work);
      ApplyFilters(to_images_, slice, arriving, image_gradient.data);
    }
    if (filter_sums == nullptr) return;
    if (!arriving || to_filters_.convolve.layout(0) != to_images_.convolve.layout(0)) {
      arriving = Reorder(to_filters_.first, out_gradient.data, At(slice, kFirst), slice.work);
    }
    const float* image =
        Reorder(to_filters_.second, slice.images.data, At(slice, kSecond), slice.work);
    to_filters_.convolve.Run({arriving, image, At(slice, kResult)}, slice.work);
    const auto count = static_cast<int>(FloatsIn(to_filters_.convolve.layout(2)));
    PutScaled(slice.device, 1, {At(slice, kResult), 1, count}, {{filter_sums, 1, count}, true});
  }

 private:
  enum Slot { kScratchpad, kFirst, kSecond, kResult, kNumSlots };

  float* At(const Slice& slice, Slot slot) const { return slice.work + slot * slot_size_; }

  // Also makes the slots large enough.
  Pass Connect(const Desc& first, const Desc& second, const Desc& result, const Step& convolve) {
    const auto reorder = [&](const Desc& from, const Desc& to) {
      return Step(dnnl::reorder::primitive_desc(engine_, from, engine_, to, OwnScratchpad()),
                  {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    };
    Pass pass{convolve, reorder(first, convolve.layout(0)), reorder(second, convolve.layout(1)),
              reorder(convolve.layout(2), result)};
    for (const Step* step : {&pass.convolve, &pass.first, &pass.second, &pass.result}) {
      for (const Desc& desc : {step->layout(0), step->layout(1), step->scratchpad()}) {
        ScratchParts slot;
        slot.Take(FloatsIn(desc));
        slot_size_ = std::max(slot_size_, slot.size());
      }
    }
    return pass;
  }

  static const float* Reorder(const Step& step, const float* from, float* to, float* scratchpad) {
    step.Run({from, to}, scratchpad);
    return to;
  }

  void ApplyFilters(const Pass& pass, const Slice& slice, const float* in, float* out) const {
    pass.convolve.Run({in, slice.packed_filters, At(slice, kResult)}, slice.work);
    Reorder(pass.result, At(slice, kResult), out, slice.work);
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  int64_t slot_size_ = 0;
  Pass forward_;
  Pass to_images_;
  Pass to_filters_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> OneDnnConvolution(const ConvolutionShape& shape) {
  return std::make_unique<OneDnn>(shape);
}

}  // namespace paddle_mini::cpu
