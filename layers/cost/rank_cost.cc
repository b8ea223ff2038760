#include "layers/cost/binary_cross_entropy.h"

namespace paddle_mini {
namespace {

struct Pairs {
  ConstMatrixView a;
  ConstMatrixView b;
  ConstMatrixView label;

  PM_HOST_DEVICE CostAndSlope At(int row) const {
    return LogisticCost(a(row) - b(row), label(row));
  }
};

struct RankCostKernel {
  Pairs pairs;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int pair) const {
    out(pair) = pairs.At(pair).cost;
  }
};

struct RankSlopeKernel {
  Pairs pairs;
  int input;
  ConstMatrixView arriving;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int pair) const {
    const CostAndSlope point = pairs.At(pair);
    const float slope = input == 0 ? point.slope : input == 1 ? -point.slope : point.label_slope;
    out.Put(pair, 0, arriving(pair) * slope);
  }
};

class RankCost final : public Layer {
 public:
  explicit RankCost(LayerSetup& /*setup*/) {}

  void Forward(LayerCall& call) const override {
    ForEachElement(call.device(), 1, call.input(0).rows,
                   RankCostKernel{PairsOf(call), call.output()});
  }

  void Backward(LayerCall& call) const override {
    for (int input = 0; input < 3; ++input) {
      const Gradient::Target gradient = NextOrNone(call.input_gradient(input));
      if (!gradient) continue;
      ForEachElement(call.device(), 1, call.input(0).rows,
                     RankSlopeKernel{PairsOf(call), input, call.output_gradient(), gradient});
    }
  }

 private:
  static Pairs PairsOf(const LayerCall& call) {
    return {call.input(0).value, call.input(1).value, call.input(2).value};
  }
};

const RegisterLayer<RankCost> kRankCost({
    .type = "rank-cost",
    .doc = "The RankNet loss for a pair of scores. With o = a - b, ln(1 + e^o) - label o. The "
           "label is the probability that a should outrank b.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{"a", InputKind::kDense, 1},
               {"b", InputKind::kDense, 1},
               {"label", InputKind::kSoftLabel, 1}},
    .metrics = {"pair_ratio"},
    .example = R"pb(layers { name: "a" type: "data" size: 1 }
                    layers { name: "b" type: "data" size: 1 }
                    layers { name: "label" type: "data" }
                    layers { name: "cost" type: "rank-cost" input: ["a", "b", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
