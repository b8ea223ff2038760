#include "math/dense.h"
#include "math/launch.h"
#include "math/ranking.h"
#include "trainer/eval/evaluators/top_ranks.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

enum Term { kWeightedNdcg, kWeight, kUnjudged, kOverflowing, kNumTerms };

struct NdcgKernel {
  int top_k;
  bool exponential;
  Sequences lists;
  const float* scores;
  ColumnView grades;
  ColumnView weight;
  RowFlags all_missing;
  float* all_gains;
  int* all_order;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int list, Lanes lanes) const {
    const int first = lists.starts[list], count = lists.Length(list);
    const RowFlags missing = all_missing.From(first);
    const int labelled = CountUnflagged(lanes, missing, count), top = Min(labelled, top_k);
    const auto grade = [&](int i) { return missing(i) ? 0 : grades(first + i); };
    const float* score = scores + first;
    float* gains = all_gains + first;
    int* order = all_order + first;
    lanes.For(count, [&](int i) { gains[i] = Gain(Max(grade(i), 0.f), exponential); });
    SortDescending(lanes, count, order, gains, missing);
    const float ideal = Dcg(lanes, top, order, gains);
    SortDescending(lanes, count, order, score, missing, /*ties=*/gains);
    const float dcg = Dcg(lanes, top, order, gains);
    const float mean_weight = lanes.Sum(count, [&](int i) {
      return missing(i) ? 0 : weight(first + i);
    }) / static_cast<float>(Max(labelled, 1));
    const float highest = lanes.Max(count, grade);
    lanes.Once([&] {
      out(list, kWeightedNdcg) = ideal > 0 ? mean_weight * dcg / ideal : 0;
      out(list, kWeight) = ideal > 0 ? mean_weight : 0;
      out(list, kUnjudged) = ideal > 0 || (missing && labelled == 0) ? 0 : 1;
      out(list, kOverflowing) = exponential && highest > kMostExponentialGrade ? 1 : 0;
    });
  }
};

bool RanksItems(const EvaluatorSetup& setup) {
  return setup.network.graph().matcher() == setup.inputs[0];
}

class Ndcg final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    if (RanksItems(setup)) return "";
    if (!setup.IsDense(0, 1) || !setup.IsColumn(1)) return "one score and one relevance per row";
    return UnmetQueries(setup);
  }

  explicit Ndcg(const EvaluatorSetup& setup)
      : setup_(setup),
        totals_(setup.network.device(), kNumTerms),
        gains_(setup.network.device()),
        order_(setup.network.device()) {}

  bool SkipMissing(RowFlags missing) override {
    missing_ = missing;
    return true;
  }

  void Add(Workspace& workspace) override {
    if (RanksItems(setup_)) return;
    const Argument& scores = workspace.output(setup_.inputs[0]);
    RequireQueries(setup_, scores);
    totals_.Add(scores.sequences.count, [&](MatrixView terms) {
      ForEachRow(
          gains_.device(), terms.rows, int64_t{64} * scores.rows / terms.rows,
          NdcgKernel{setup_.options.Integer("top_k"), setup_.options.Text("gain") == "exponential",
                     scores.sequences, scores.value.data, ColumnView(workspace, setup_.inputs[1]),
                     ColumnView(workspace, setup_.weight), missing_,
                     gains_.Resize(scores.rows, 1).data, order_.Resize(scores.rows, 1).data,
                     terms});
    });
  }

  void AddRankings(ConstMatrixView scores, SparseView relevant) override {
    if (!RanksItems(setup_)) return;
    totals_.Add(scores.rows, [&](MatrixView terms) {
      PutConstant(gains_.device(), 0, {terms, false});
      PutNdcgOfRows(gains_.device(), ranking_depth(), scores, relevant, terms);
    });
  }

  int ranking_depth() const override { return setup_.options.Integer("top_k"); }
  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    if (sums[kOverflowing] > 0) {
      Fail(setup_.name, ": a relevance is above ", kMostExponentialGrade,
           ", where a gain of 2^relevance overflows. For "
           "linear gain give the evaluator options { key: \"gain\" value: \"linear\" }.");
    }
    Metrics metrics = {{setup_.name, sums[kWeightedNdcg] / sums[kWeight], Metric::Better::kHigher}};
    if (sums[kUnjudged] > 0)
      metrics.push_back(
          {setup_.name + "_queries_left_out", sums[kUnjudged], Metric::Better::kNeither});
    return metrics;
  }

 private:
  EvaluatorSetup setup_;
  Totals totals_;
  RowFlags missing_;
  Matrix gains_;
  Array<int> order_;
};

const RegisterEvaluator<Ndcg> kNdcg({
    .type = "ndcg",
    .doc =
        "The mean over queries of NDCG at top_k, with discount 1/log2(rank + 2). Tied scores are "
        "put in their worst order. Queries with no relevant item are left out, and counted. "
        "For a sampled cost, a query is a user's ranking of the items, as in `precision`.",
    .inputs = {"score", "relevance"},
    .options = {{"top_k", OptionType::kInteger, "10", "The cut-off."},
                {"gain",
                 OptionType::kText,
                 "exponential",
                 "2^relevance - 1, or the relevance itself.",
                 {"exponential", "linear"}}},
    .judges_rankings = true,
});

}  // namespace
}  // namespace paddle_mini
