#include "layers/dense/pointwise.h"

namespace paddle_mini {
namespace {

struct Line {
  float slope;
  float intercept;

  explicit Line(LayerSetup& setup)
      : slope(setup.options().Number("slope")), intercept(setup.options().Number("intercept")) {}

  PM_HOST_DEVICE float Value(float x) const { return slope * x + intercept; }
  PM_HOST_DEVICE float Slope(float /*x*/) const { return slope; }
  OnnxValue ToOnnx(OnnxValue x) const { return x * slope + intercept; }
};

const RegisterLayer<Pointwise<Line>> kSlopeIntercept({
    .type = "slope_intercept",
    .doc = "A fixed scale and shift. slope x + intercept.",
    .inputs = {{"x", InputKind::kDense}},
    .options = {{"slope", OptionType::kNumber, "1", "The factor."},
                {"intercept", OptionType::kNumber, "0", "The constant to add."}},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "slope_intercept" input: "x" slope: -2 intercept: 1 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
