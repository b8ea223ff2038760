#include <algorithm>
#include <cmath>

#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

class RankAuc final : public ScoredRows {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    if (!setup.IsScores(0) || !setup.IsDense(0, 1) || !setup.IsColumn(1))
      return "one score and one count of clicks per row";
    return UnmetQueries(setup);
  }

  explicit RankAuc(const EvaluatorSetup& setup) : ScoredRows(setup, Groups::kSequences) {}

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    const auto queries = RunsOf(rows, &ScoredRow::group);
    double sum = 0;
    for (const auto query : queries) {
      const double area = AreaUnderRoc(
          query, [](const ScoredRow& row) { return std::clamp(row.label, 0.f, row.weight); });
      sum += std::isnan(area) ? 0 : area;
    }
    return sum / static_cast<double>(queries.size());
  }
};

const RegisterEvaluator<RankAuc> kRankAuc({
    .type = "rankauc",
    .doc = "Legacy PaddlePaddle's mean over queries of the area under the ROC curve. A row's "
           "weight is its views, of which up to `clicks` are positive and the rest negative. A tie "
           "counts half, and a query that lacks either kind counts as 0.",
    .inputs = {"score", "clicks"},
});

}  // namespace
}  // namespace paddle_mini
