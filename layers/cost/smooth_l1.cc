#include "layers/cost/huber.h"

namespace paddle_mini {
namespace {

struct SmoothL1 {
  PM_HOST_DEVICE CostAndSlope operator()(float prediction, float target) const {
    return Huber(prediction - target, 1);
  }
};

const RegisterLayer<PointwiseCost<SmoothL1>> kSmoothL1({
    .type = "smooth_l1",
    .doc = "Absolute error, rounded off near zero. With d = prediction - target, the sum over the "
           "columns of d²/2 where abs(d) < 1, and abs(d) - ½ elsewhere.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"prediction", InputKind::kDense},
               {.name = "target", .kind = InputKind::kTarget, .as_wide_as = "prediction"}},
    .metrics = {"mae", "rmse"},
    .example = R"pb(layers { name: "guess" type: "data" size: 3 }
                    layers { name: "target" type: "data" }
                    layers { name: "cost" type: "smooth_l1" input: ["guess", "target"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
