#include "paddle_mini/pointwise_cost.h"

namespace paddle_mini {
namespace {

struct SquareError {
  PM_HOST_DEVICE CostAndSlope operator()(float prediction, float target) const {
    const float error = prediction - target;
    return {error * error, 2 * error, -2 * error};
  }
};

const RegisterLayer<PointwiseCost<SquareError>> kSquareError({
    .type = "square_error",
    .doc = "Squared error. Σ (prediction - target)² over the columns, with no ½ and no mean.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"prediction", InputKind::kDense},
               {.name = "target", .kind = InputKind::kTarget, .as_wide_as = "prediction"}},
    .metrics = {"rmse", "mae"},
    .example = R"pb(layers { name: "guess" type: "data" size: 3 }
                    layers { name: "target" type: "data" }
                    layers { name: "cost" type: "square_error" input: ["guess", "target"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
