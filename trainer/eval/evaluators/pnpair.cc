#include <algorithm>
#include <cmath>
#include <map>

#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

class PnPair final : public ScoredRows {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    if (!setup.IsScores(0) || !setup.IsColumn(1)) return "dense scores, and one label per row";
    if (setup.inputs.size() == 2) return UnmetQueries(setup);
    return setup.IsColumn(2) ? "" : "one query id per row";
  }

  explicit PnPair(const EvaluatorSetup& setup)
      : ScoredRows(setup, setup.inputs.size() == 2 ? Groups::kSequences : Groups::kThirdInput) {}

 private:
  struct Total {
    double rows = 0;
    double weight = 0;
  };

  // Each row meets the lower-scored rows of its query a label at a time, and not one by one.
  double Measure(std::vector<ScoredRow> rows) const override {
    if (std::ranges::count(rows, Rows::kUnknownId, &ScoredRow::group) > 0) {
      Fail(
          "pnpair cannot tell apart queries that training never saw. Read its query input with "
          "the encoder \"targets\", or leave that input out and give the data qid: fields.");
    }
    double right = 0, wrong = 0;
    for (const auto query : RunsOf(rows, &ScoredRow::group)) {
      std::map<float, Total> lower;
      for (const auto tied : RunsOf(query, &ScoredRow::score)) {
        for (const ScoredRow& row : tied) {
          for (const auto& [label, total] : lower) {
            if (label == row.label) continue;
            (label < row.label ? right : wrong) += (total.rows * row.weight + total.weight) / 2;
          }
        }
        for (const ScoredRow& row : tied) {
          ++lower[row.label].rows;
          lower[row.label].weight += row.weight;
        }
      }
    }
    return rows.empty() ? NAN : right / (wrong > 0 ? wrong : 1);
  }
};

const RegisterEvaluator<PnPair> kPnPair({
    .type = "pnpair",
    .doc = "Legacy PaddlePaddle's positive-negative pair ratio. It is the number of pairs within a "
           "query that the last column of scores orders as the labels do, divided by the number "
           "that it orders the other way, or by 1 if there are none. Ties are left out, and a "
           "pair's weight is the mean of its rows' weights. With no `query` input, the queries are "
           "the data's own.",
    .inputs = {"scores", "label", "query"},
    .optional_inputs = 1,
});

}  // namespace
}  // namespace paddle_mini
