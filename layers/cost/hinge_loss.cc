#include "paddle_mini/pointwise_cost.h"

namespace paddle_mini {
namespace {

struct Hinge {
  PM_HOST_DEVICE CostAndSlope operator()(float score, float label) const {
    const float sign = 2 * label - 1;
    const float slack = 1 - sign * score;
    return {Max(slack, 0.f), slack > 0 ? -sign : 0};
  }
};

const RegisterLayer<PointwiseCost<Hinge>> kHingeLoss({
    .type = "hinge_loss",
    .doc = "The hinge loss of a support vector machine. max(0, 1 - y score), where y is -1 for "
           "label 0 and +1 for label 1.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"score", InputKind::kDense, 1}, {"label", InputKind::kBinaryLabel, 1}},
    .metrics = {"accuracy", "auc"},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "label" type: "data" }
                    layers { name: "cost" type: "hinge_loss" input: ["score", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
