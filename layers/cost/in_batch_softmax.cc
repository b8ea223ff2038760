#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

// 1 for a document that is a copy of an earlier one.
struct CopiesKernel {
  const uint64_t* documents;
  MatrixView copies;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float same =
        lanes.Sum(row, [&](int i) { return documents[i] == documents[row] ? 1.f : 0.f; });
    lanes.Once([&] { copies(row) = Min(same, 1.f); });
  }
};

// Turns each row of dot products into the cost's gradients for them.
struct InBatchKernel {
  float scale;
  const uint64_t* queries;
  const uint64_t* documents;
  ConstMatrixView copies;
  MatrixView scores;
  MatrixView cost;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = scores.cols;
    float* score = scores.Row(row);
    lanes.For(count, [&](int i) { score[i] *= scale; });
    if (documents)
      lanes.For(count, [&](int i) { score[i] = i != row && copies(i) > 0 ? kLeftOut : score[i]; });
    for (int pair = 0; queries && documents && pair < count; ++pair) {
      if (queries[pair] != queries[row]) continue;
      lanes.For(count, [&](int i) {
        score[i] = i != row && documents[i] == documents[pair] ? kLeftOut : score[i];
      });
    }
    const float own = lanes.Sum(count, [&](int i) { return i == row ? score[i] : 0.f; });
    const float top = lanes.Max(count, [&](int i) { return score[i]; });
    lanes.For(count, [&](int i) { score[i] = i == row ? 0 : Exp(score[i] - top); });
    const float others = lanes.Sum(count, [&](int i) { return score[i]; });
    const float sum = others + Exp(own - top);
    lanes.For(count, [&](int i) { score[i] = scale / sum * (i == row ? -others : score[i]); });
    lanes.Once([&] { cost(row) = top - own + Log(sum); });
  }
};

class InBatchSoftmax final : public Layer, public Matcher {
 public:
  explicit InBatchSoftmax(LayerSetup& setup) : scale_(setup.options().Number("scale")) {
    if (scale_ <= 0) setup.Reject("options", "scale needs to be above 0.");
  }

  float scale() const override { return 1; }

  void Forward(LayerCall& call) const override {
    const Argument &queries = call.input(0), &documents = call.input(1);
    const MatrixView scores = call.Scratch(0, queries.rows, queries.rows);
    call.device().Multiply(
        {.a = queries.value, .b = documents.value, .c = scores, .transpose_b = true});
    const MatrixView copies = call.Scratch(1, queries.rows, 1);
    if (documents.identities)
      ForEachLongRow(call.device(), scores.rows, scores.cols, scores.cols,
                     CopiesKernel{documents.identities, copies});
    ForEachLongRow(call.device(), scores.rows, scores.cols, 8 * int64_t{scores.cols},
                   InBatchKernel{scale_, queries.identities, documents.identities, copies, scores,
                                 call.output()});
  }

  void Backward(LayerCall& call) const override {
    const int rows = call.input(0).rows;
    const MatrixView slopes = call.Scratch(1, rows, rows);
    PutScaledRows(call.device(), call.output_gradient(), call.Scratch(0, rows, rows),
                  {slopes, false});
    for (int side = 0; side < 2; ++side) {
      if (const auto dx = NextOrNone(call.input_gradient(side))) {
        call.device().Multiply({.a = slopes,
                                .b = call.input(1 - side).value,
                                .c = dx.view,
                                .transpose_a = side == 1,
                                .add = dx.add});
      }
    }
  }

 private:
  float scale_;
};

const RegisterLayer<InBatchSoftmax> kInBatchSoftmax({
    .type = "in_batch_softmax",
    .doc = "Contrastive softmax loss with in-batch negatives. With s_j = scale query·document_j, "
           "the cost is -s_own + ln Σ e^s_j. The sum has each distinct document once, and leaves "
           "out any other that the batch pairs with the same query. The layer predicts the dot "
           "product, and works with `search`.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{.name = "query", .kind = InputKind::kDense, .tells_repeats = true},
               {.name = "document",
                .kind = InputKind::kDense,
                .as_wide_as = "query",
                .tells_repeats = true}},
    .options = {{"scale", OptionType::kNumber, "20",
                 "Multiplies the dot products. The default suits vectors of length 1."}},
    .metrics = {"search_ndcg@10"},
    .example = R"pb(layers { name: "query" type: "data" size: 3 }
                    layers { name: "document" type: "data" size: 3 }
                    layers { name: "cost" type: "in_batch_softmax" input: ["query", "document"] options { key: "scale" value: "2" } })pb",
});

}  // namespace
}  // namespace paddle_mini
