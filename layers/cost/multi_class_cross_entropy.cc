#include "layers/cost/class_cross_entropy.h"

namespace paddle_mini {
namespace {

class MultiClassCrossEntropy final : public ClassCrossEntropy {
 public:
  explicit MultiClassCrossEntropy(LayerSetup& setup) : ClassCrossEntropy(setup, std::nullopt) {}
};

const RegisterLayer<MultiClassCrossEntropy> kMultiClassCrossEntropy({
    .type = "multi-class-cross-entropy",
    .doc = "Cross-entropy, the usual loss for multi-class classification. -ln p[label]. After a "
           "softmax it is computed from the logits, so it is finite for any finite logit.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"p", InputKind::kProbabilities},
               {.name = "label", .kind = InputKind::kClassLabel, .as_wide_as = "p"}},
    .metrics = {"entity_f1", "accuracy", "auc"},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "label" type: "data" size: 5 }
                    layers { name: "p" type: "fc" input: "x" active_type: "softmax" }
                    layers { name: "cost" type: "multi-class-cross-entropy" input: ["p", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
