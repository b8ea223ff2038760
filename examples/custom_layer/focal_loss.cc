#include "paddle_mini/pointwise_cost.h"

using namespace paddle_mini;

namespace {

// Lin, Goyal, Girshick, He and Dollár, 2017.
struct Focal {
  float gamma;

  explicit Focal(LayerSetup& setup) : gamma(setup.options().Number("gamma")) {
    if (gamma < 0) setup.Reject("gamma", "gamma needs to be 0 or more.");
    // From the values before the sigmoid, no confident mistake can overflow.
    if (!setup.TakeLogits(0, "sigmoid"))
      setup.RejectInput(0, "a sigmoid", "Give it active_type: \"sigmoid\".");
  }

  PM_HOST_DEVICE CostAndSlope operator()(float logit, float label) const {
    const float sign = 2 * label - 1, margin = sign * logit;  // q = Sigmoid(margin)
    const float surprise = Softplus(-margin);                 // -ln q
    const float focus = Exp(-gamma * Softplus(margin));       // (1 - q)^gamma
    return {.cost = focus * surprise,
            .slope = -sign * focus * (gamma * Sigmoid(margin) * surprise + Sigmoid(-margin))};
  }
};

const RegisterLayer<PointwiseCost<Focal>> kFocalLoss({
    .type = "focal_loss",
    .doc = "A logistic cost that counts easy rows for less. -(1 - q)^gamma ln q, where q is the "
           "probability given to the right answer.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"p", InputKind::kProbabilities, 1}, {"label", InputKind::kBinaryLabel, 1}},
    .options = {{"gamma", OptionType::kNumber, "2", "At 0 it is the plain logistic cost."}},
    .metrics = {"accuracy", "auc"},
    .example = R"(layers { name: "x" type: "data" size: 4 }
                  layers { name: "label" type: "data" }
                  layers { name: "p" type: "fc" input: "x" active_type: "sigmoid" }
                  layers { name: "cost" type: "focal_loss" input: ["p", "label"] })",
});

}  // namespace
