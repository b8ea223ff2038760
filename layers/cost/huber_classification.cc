#include "paddle_mini/pointwise_cost.h"

namespace paddle_mini {
namespace {

struct HuberClassification {
  PM_HOST_DEVICE CostAndSlope operator()(float score, float label) const {
    const float sign = 2 * label - 1;
    const float slack = 1 - sign * score;
    const float quadratic = Clamp(slack, 0, 2);
    return {quadratic * (2 * Max(slack, 0.f) - quadratic), -2 * quadratic * sign};
  }
};

const RegisterLayer<PointwiseCost<HuberClassification>> kHuberClassification({
    .type = "huber_classification",
    .doc = "A smooth hinge for two classes. With a = score for label 1 and -score for label 0: "
           "-4a where a < -1, (1 - a)² where a < 1, and 0 elsewhere.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"score", InputKind::kDense, 1}, {"label", InputKind::kBinaryLabel, 1}},
    .metrics = {"accuracy", "auc"},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "label" type: "data" }
                    layers { name: "cost" type: "huber_classification" input: ["score", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
