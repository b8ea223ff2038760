#include "layers/dense/pointwise.h"
#include "paddle_mini/base/text.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

struct Bounds {
  float min;
  float max;

  explicit Bounds(LayerSetup& setup)
      : min(setup.options().Number("min")), max(setup.options().Number("max")) {
    const LayerConfig& config = setup.config();
    if (config.inputs_size() > 0 && config.inputs(0).has_clip_conf()) {
      if (config.options_size() > 0)
        setup.Reject("options", "it has both options and a clip_conf. Keep one.");
      min = static_cast<float>(config.inputs(0).clip_conf().min());
      max = static_cast<float>(config.inputs(0).clip_conf().max());
    }
    if (!(min < max))
      setup.Reject("", Cat("min is ", min, " and max is ", max, ". Make min the smaller."));
  }

  PM_HOST_DEVICE float Value(float x) const { return Clamp(x, min, max); }
  PM_HOST_DEVICE float Slope(float x) const { return Value(x) == x ? 1.f : 0.f; }
  OnnxValue ToOnnx(OnnxValue x) const { return x.Clip(min, max); }
};

const RegisterLayer<Pointwise<Bounds>> kClip({
    .type = "clip",
    .doc = "Each value clamped to [min, max]. The gradient passes at the bounds too.",
    .inputs = {{"x", InputKind::kDense}},
    .options = {{"min", OptionType::kNumber, "-inf", "The lower bound."},
                {"max", OptionType::kNumber, "inf", "The upper bound."}},
    .fields = {"clip_conf"},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "clip" input: "x"
                             options { key: "min" value: "-0.5" } options { key: "max" value: "1" } })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
