#include "layers/cost/class_cross_entropy.h"

namespace paddle_mini {
namespace {

class SelfnormCrossEntropy final : public ClassCrossEntropy {
 public:
  explicit SelfnormCrossEntropy(LayerSetup& setup)
      : ClassCrossEntropy(setup, setup.options().Number("softmax_selfnorm_alpha")) {}
};

const RegisterLayer<SelfnormCrossEntropy> kSelfnormCrossEntropy({
    .type = "multi_class_cross_entropy_with_selfnorm",
    .doc = "Cross-entropy that teaches the outputs to sum to 1 (Devlin et al., 2014). -ln p[label] "
           "+ ln Z + alpha (ln Z)², where Z = Σ p. Give its input layer an `exponential` "
           "activation; it is then computed from the logits.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"p", InputKind::kProbabilities},
               {.name = "label", .kind = InputKind::kClassLabel, .as_wide_as = "p"}},
    .options = {{"softmax_selfnorm_alpha", OptionType::kNumber, "0.1", "The factor of (ln Z)²."}},
    .metrics = {"accuracy"},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "label" type: "data" size: 5 }
                    layers { name: "p" type: "fc" input: "x" active_type: "exponential" }
                    layers { name: "cost" type: "multi_class_cross_entropy_with_selfnorm" input: ["p", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
