// Three things that need no backward pass: an activation, a cost and a composite layer.

#include "paddle_mini/composite.h"
#include "paddle_mini/pointwise_activation.h"
#include "paddle_mini/pointwise_cost.h"

using namespace paddle_mini;

namespace {

struct Swish {
  PM_HOST_DEVICE Dual operator()(Dual x) const { return x * Sigmoid(x); }
};

const RegisterActivation<Swish> kSwish("swish", "x sigmoid(x)");

struct Cauchy {
  PM_HOST_DEVICE Dual operator()(Dual prediction, Dual target) const {
    const Dual error = prediction - target;
    return Log(1 + error * error);
  }
};

const RegisterLayer<PointwiseCost<Cauchy>> kCauchyLoss({
    .type = "cauchy_loss",
    .doc = "A cost that large errors hardly move. Σ ln(1 + (prediction - target)²).",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"prediction", InputKind::kDense},
               {.name = "target", .kind = InputKind::kTarget, .as_wide_as = "prediction"}},
    .metrics = {"mae"},
    .example = R"(layers { name: "guess" type: "data" size: 3 }
                  layers { name: "target" type: "data" }
                  layers { name: "cost" type: "cauchy_loss" input: ["guess", "target"] })",
});

void ExpandResidual(Subgraph& graph) {
  const std::string x = graph.inputs()[0];
  const std::string hidden =
      graph.Add("hidden", {"fc", {x}, graph.options().Integer("hidden"), "swish"});
  const std::string change = graph.Add("change", {"fc", {hidden}, graph.size()});
  graph.Add("sum", {"addto", {x, change}});
}

const RegisterComposite kResidual(
    {
        .type = "residual",
        .doc = "Adds a two-layer network's output to its input, whose width is the layer's size.",
        .inputs = {{"x", InputKind::kDense}},
        .options = {{"hidden", OptionType::kInteger, "16", "The width between the two layers."}},
        .example = R"(layers { name: "x" type: "data" size: 4 }
                  layers { name: "y" type: "residual" input: "x" size: 4 })",
    },
    ExpandResidual);

}  // namespace
