#include "layers/cost/huber.h"

namespace paddle_mini {
namespace {

struct HuberRegression {
  float delta;

  explicit HuberRegression(LayerSetup& setup) : delta(setup.options().Number("delta")) {
    if (delta <= 0) setup.Reject("delta", "delta needs to be above 0.");
  }

  PM_HOST_DEVICE CostAndSlope operator()(float prediction, float target) const {
    return Huber(prediction - target, delta);
  }
};

const RegisterLayer<PointwiseCost<HuberRegression>> kHuberRegression({
    .type = "huber_regression",
    .doc = "Squared error that turns linear for outliers. With d = prediction - target, the sum "
           "over the columns of d²/2 where abs(d) ≤ delta, and delta (abs(d) - delta/2) elsewhere.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"prediction", InputKind::kDense},
               {.name = "target", .kind = InputKind::kTarget, .as_wide_as = "prediction"}},
    .options = {{"delta", OptionType::kNumber, "1", "The error at which the cost turns linear."}},
    .metrics = {"mae", "rmse"},
    .example = R"pb(layers { name: "guess" type: "data" size: 3 }
                    layers { name: "target" type: "data" }
                    layers { name: "cost" type: "huber_regression" input: ["guess", "target"] delta: 0.5 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
