#include "layers/sequence/pair_draw.h"

namespace paddle_mini {
namespace {

struct RivalKernel {
  PairDraw draw;
  const float* scores;
  int* rivals;
  float* out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const int first = draw.lists.starts[list];
    lanes.For(draw.lists.Length(list), [&](int i) {
      rivals[first + i] = draw.RivalOf(list, first + i);
      out[first + i] = scores[rivals[first + i]];
    });
  }
};

// Several rows may share a rival, so one lane adds them up, in order.
struct RivalSlopeKernel {
  Sequences lists;
  const int* rivals;
  const float* arriving;
  float* sums;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    lanes.Once([&] {
      for (int row = lists.starts[list]; row < lists.starts[list + 1]; ++row)
        sums[rivals[row]] += arriving[row];
    });
  }
};

class PairScore final : public Layer {
 public:
  explicit PairScore(LayerSetup& setup) { setup.SetOutputWidth(1); }

  void Forward(LayerCall& call) const override {
    const PairDraw draw(call, 1);
    const int rows = call.input(0).rows;
    ForEachRow(call.device(), draw.lists.count, draw.Work(rows),
               RivalKernel{draw, call.input(0).value.data, call.Scratch<int>(0, rows, 1).data,
                           call.output().data});
  }

  void Backward(LayerCall& call) const override {
    const Argument& scores = call.input(0);
    if (Gradient* gradient = call.input_gradient(0)) {
      ForEachRow(call.device(), scores.sequences.count, 1,
                 RivalSlopeKernel{scores.sequences, call.Scratch<int>(0, scores.rows, 1).data,
                                  call.output_gradient().data, gradient->Sum().data});
    }
  }
};

const RegisterLayer<PairScore> kPairScore({
    .type = "pair_score",
    .doc =
        "The score of another row, sampled from the same query. That row has a different relevance "
        "or, if there is none, is the row itself. Each training batch samples new pairs. With "
        "`pair_label` it provides the inputs of `rank-cost`, and each item is scored only once.",
    .inputs =
        {{.name = "score", .kind = InputKind::kDense, .width = 1, .sequence = true},
         {.name = "relevance", .kind = InputKind::kRelevance, .width = 1, .skips_missing = true}},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "relevance" type: "data" }
                    layers { name: "rival" type: "pair_score" input: ["score", "relevance"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
