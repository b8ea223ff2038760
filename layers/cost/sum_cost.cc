#include "math/repeats.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

class SumCost final : public Layer {
 public:
  explicit SumCost(LayerSetup& /*setup*/) {}

  void Forward(LayerCall& call) const override {
    PutRepeatSums(call.device(), Repeat::kEachValue, call.input(0).value, {call.output(), false});
  }

  void Backward(LayerCall& call) const override {
    if (const Gradient::Target dx = NextOrNone(call.input_gradient(0))) {
      PutRepeats(call.device(), Repeat::kEachValue, call.output_gradient(), dx);
    }
  }
};

const RegisterLayer<SumCost> kSumCost({
    .type = "sum_cost",
    .doc = "The sum of each row. It makes any layer's output a term of the objective.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"x", InputKind::kDense}},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "cost" type: "sum_cost" input: "x" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
