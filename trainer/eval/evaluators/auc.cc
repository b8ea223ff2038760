#include <algorithm>

#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

class TwoClassRows : public ScoredRows {
 public:
  using ScoredRows::ScoredRows;

  static std::string Unmet(const EvaluatorSetup& setup) {
    const bool two_columns = setup.IsDense(0, 2) && setup.shape(1).form == Form::kIds;
    const bool suits = (setup.IsDense(0, 1) || two_columns) && setup.IsColumn(1) &&
                       setup.shape(1).width <= 2 && !setup.network.As<ClassScorer>(setup.inputs[0]);
    return suits ? "" : "scores of width 1 or 2, and labels of two classes";
  }
};

class Auc final : public TwoClassRows {
 public:
  using TwoClassRows::TwoClassRows;

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    return AreaUnderRoc(rows,
                        [](const ScoredRow& row) { return row.label > 0.5f ? row.weight : 0; });
  }
};

class AveragePrecision final : public TwoClassRows {
 public:
  using TwoClassRows::TwoClassRows;

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    std::ranges::reverse(rows);
    double area = 0, positives = 0, taken = 0;
    for (const auto tied : RunsOf<float>(rows, &ScoredRow::score)) {
      double found = 0;
      for (const ScoredRow& row : tied) {
        found += row.label > 0.5f ? row.weight : 0;
        taken += row.weight;
      }
      positives += found;
      if (found > 0) area += found * positives / taken;
    }
    return area / positives;
  }
};

const RegisterEvaluator<AveragePrecision> kAreaUnderPrecision({
    .type = "average_precision",
    .doc = "The area under the precision-recall curve of the last column of scores, over all the "
           "rows and with no interpolation. It suits a rare positive class. For a mean over "
           "queries, use `map`.",
    .inputs = {"scores", "label"},
});

const RegisterEvaluator<Auc> kAuc({
    .type = "auc",
    .doc = "The exact area under the ROC curve of the last column of scores. A tie counts half. It "
           "is undefined, and null in JSON, unless both classes occur.",
    .inputs = {"scores", "label"},
});

}  // namespace
}  // namespace paddle_mini
