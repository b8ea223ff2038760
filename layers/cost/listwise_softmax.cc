#include "math/launch.h"
#include "paddle_mini/layer.h"
#include "paddle_mini/runtime/missing_rows.h"

namespace paddle_mini {
namespace {

struct ListKernel {
  Sequences lists;
  const float* all_scores;
  const float* all_grades;
  const float* arriving;  // Null for the forward pass.
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const int first = lists.starts[list], count = lists.Length(list);
    const float *scores = all_scores + first, *grades = all_grades + first;
    const float total = lanes.Sum(count, [&](int i) { return grades[i]; });
    const float share = total > 0 ? 1 / total : 0;
    const float top = lanes.Max(count, [&](int i) { return scores[i]; });
    const float sum = lanes.Sum(count, [&](int i) { return Exp(scores[i] - top); });
    if (arriving == nullptr) {
      lanes.For(count, [&](int i) {
        out.Put(first + i, 0, share * grades[i] * (top - scores[i] + Log(sum)));
      });
      return;
    }
    const float pull = lanes.Sum(count, [&](int i) { return arriving[first + i] * grades[i]; });
    lanes.For(count, [&](int i) {
      out.Put(first + i, 0,
              share * (pull * Exp(scores[i] - top) / sum - arriving[first + i] * grades[i]));
    });
  }
};

class ListwiseSoftmax final : public Layer {
 public:
  explicit ListwiseSoftmax(LayerSetup& /*setup*/) {}

  void Forward(LayerCall& call) const override { Run(call, nullptr, {call.output(), false}); }

  void Backward(LayerCall& call) const override {
    if (const auto gradient = NextOrNone(call.input_gradient(0)))
      Run(call, call.output_gradient().data, gradient);
  }

 private:
  static void Run(LayerCall& call, const float* arriving, Gradient::Target out) {
    const Argument& scores = call.input(0);
    // A row with no label gets no share of the softmax, and none of the relevance.
    const auto labelled = [&](int input, float stand_in) {
      return ReplaceMissing(call.device(), call.input(1).missing, stand_in, call.input(input).value,
                            call.Scratch(input, scores.rows, 1))
          .data;
    };
    ForEachRow(call.device(), scores.sequences.count,
               int64_t{16} * scores.rows / Max(scores.sequences.count, 1),
               ListKernel{scores.sequences, labelled(0, kLeftOut), labelled(1, 0), arriving, out});
  }
};

const RegisterLayer<ListwiseSoftmax> kListwiseSoftmax({
    .type = "listwise_softmax",
    .doc = "Cross-entropy over a whole ranking list. Row i costs -(relevance_i / Σ relevance) ln "
           "softmax(score)_i, so a list takes time in proportion to its length. A list with no "
           "relevant item costs 0.",
    .role = LayerSpec::Role::kCost,
    .inputs =
        {{.name = "score", .kind = InputKind::kDense, .width = 1, .sequence = true},
         {.name = "relevance", .kind = InputKind::kRelevance, .width = 1, .skips_missing = true}},
    .metrics = {"ndcg@10"},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "relevance" type: "data" }
                    layers { name: "cost" type: "listwise_softmax" input: ["score", "relevance"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
