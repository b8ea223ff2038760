#include <algorithm>
#include <cmath>
#include <numeric>

#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

// Equal values share the mean of their ranks. A row takes up as many ranks as it weighs.
std::vector<double> RanksOf(const std::vector<ScoredRow>& rows, float ScoredRow::*value) {
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return rows[i].*value; });
  std::vector<double> ranks(rows.size());
  double below = 0;
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    double tied = 0;
    while (end < rows.size() && rows[order[end]].*value == rows[order[first]].*value)
      tied += rows[order[end++]].weight;
    for (size_t i = first; i < end; ++i) ranks[order[i]] = below + tied / 2;
    below += tied;
  }
  return ranks;
}

class Spearman final : public ScoredRows {
 public:
  using ScoredRows::ScoredRows;

  static std::string Unmet(const EvaluatorSetup& setup) {
    return setup.IsDense(0, 1) && setup.IsColumn(1) ? "" : "one score and one target per row";
  }

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    std::erase_if(rows, [](const ScoredRow& row) { return row.weight == 0; });
    const std::vector<double> x = RanksOf(rows, &ScoredRow::score),
                              y = RanksOf(rows, &ScoredRow::label);
    const auto mean = [&](const auto& term) {
      double sum = 0, weights = 0;
      for (size_t i = 0; i < rows.size(); ++i) {
        sum += rows[i].weight * term(i);
        weights += rows[i].weight;
      }
      return sum / weights;
    };
    const double mean_x = mean([&](size_t i) { return x[i]; }),
                 mean_y = mean([&](size_t i) { return y[i]; });
    return mean([&](size_t i) { return (x[i] - mean_x) * (y[i] - mean_y); }) /
           std::sqrt(mean([&](size_t i) { return std::pow(x[i] - mean_x, 2); }) *
                     mean([&](size_t i) { return std::pow(y[i] - mean_y, 2); }));
  }
};

const RegisterEvaluator<Spearman> kSpearman({
    .type = "spearman",
    .doc = "The correlation between the ranks of the scores and of the targets. Ties share the "
           "mean of their ranks. It is undefined if either is constant.",
    .inputs = {"score", "target"},
});

}  // namespace
}  // namespace paddle_mini
