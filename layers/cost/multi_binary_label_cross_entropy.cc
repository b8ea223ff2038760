#include "layers/cost/binary_cross_entropy.h"

namespace paddle_mini {
namespace {

struct LabelSetCrossEntropy {
  BinaryCrossEntropy soft;
  float positive_weight;

  explicit LabelSetCrossEntropy(LayerSetup& setup)
      : soft(setup), positive_weight(setup.options().Number("positive_weight")) {
    if (positive_weight <= 0) setup.Reject("options", "positive_weight needs to be above 0.");
  }

  PM_HOST_DEVICE CostAndSlope operator()(float input, float label) const {
    const CostAndSlope point = soft(input, label > 0.5f ? 1 : 0);
    const float weight = label > 0.5f ? positive_weight : 1;
    return {weight * point.cost, weight * point.slope};
  }
};

const RegisterLayer<PointwiseCost<LabelSetCrossEntropy>> kMultiBinaryLabelCrossEntropy({
    .type = "multi_binary_label_cross_entropy",
    .doc =
        "Binary cross-entropy for multi-label classification. -Σ ln p over the positive classes, "
        "and -Σ ln(1 - p) over the rest. After a sigmoid it is computed from the logits.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"p", InputKind::kProbabilities},
               {.name = "labels", .kind = InputKind::kLabelSet, .as_wide_as = "p"}},
    .options = {{"positive_weight", OptionType::kNumber, "1",
                 "Multiplies the terms of the positive classes, like PyTorch's pos_weight. It "
                 "scales the predicted odds too."}},
    .metrics = {"f1", "accuracy"},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "labels" type: "data" size: 5 }
                    layers { name: "p" type: "fc" input: "x" active_type: "sigmoid" }
                    layers { name: "cost" type: "multi_binary_label_cross_entropy" input: ["p", "labels"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
