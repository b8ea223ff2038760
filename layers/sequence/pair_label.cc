#include "layers/sequence/pair_draw.h"

namespace paddle_mini {
namespace {

struct OutranksKernel {
  PairDraw draw;
  float* out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const int first = draw.lists.starts[list];
    lanes.For(draw.lists.Length(list), [&](int i) {
      out[first + i] =
          (1 + Sign(draw.grades[first + i] - draw.grades[draw.RivalOf(list, first + i)])) / 2;
    });
  }
};

class PairLabel final : public Layer {
 public:
  explicit PairLabel(LayerSetup& setup) { setup.SetOutputWidth(1); }

  void Forward(LayerCall& call) const override {
    const PairDraw draw(call, 0);
    ForEachRow(call.device(), draw.lists.count, draw.Work(call.input(0).rows),
               OutranksKernel{draw, call.output().data});
  }

  void Backward(LayerCall& /*call*/) const override {}  // Relevance is not learned.
};

const RegisterLayer<PairLabel> kPairLabel({
    .type = "pair_label",
    .doc = "Whether a row outranks the row that `pair_score` paired it with. 1 or 0; or 0.5 where "
           "it has no such row, which gives `rank-cost` no gradient.",
    .inputs = {{.name = "relevance",
                .kind = InputKind::kRelevance,
                .width = 1,
                .sequence = true,
                .skips_missing = true}},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "relevance" type: "data" }
                    layers { name: "rival" type: "pair_score" input: ["score", "relevance"] }
                    layers { name: "wins" type: "pair_label" input: "relevance" }
                    layers { name: "cost" type: "rank-cost" input: ["score", "rival", "wins"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
