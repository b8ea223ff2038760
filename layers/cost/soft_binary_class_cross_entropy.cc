#include "layers/cost/binary_cross_entropy.h"

namespace paddle_mini {
namespace {

const RegisterLayer<PointwiseCost<BinaryCrossEntropy>> kSoftBinaryClassCrossEntropy({
    .type = "soft_binary_class_cross_entropy",
    .doc = "Binary cross-entropy, for labels from 0 to 1. -Σ (y ln p + (1 - y) ln(1 - p)) over the "
           "columns. After a sigmoid it is computed from the logits.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"p", InputKind::kProbabilities},
               {.name = "label", .kind = InputKind::kSoftLabel, .as_wide_as = "p"}},
    .metrics = {"accuracy", "auc"},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "label" type: "data" size: 3 }
                    layers { name: "p" type: "fc" input: "x" active_type: "sigmoid" }
                    layers { name: "cost" type: "soft_binary_class_cross_entropy" input: ["p", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
