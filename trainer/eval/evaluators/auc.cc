#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

class Auc final : public ScoredRows {
 public:
  using ScoredRows::ScoredRows;

  static std::string Unmet(const EvaluatorSetup& setup) {
    const bool two_columns = setup.IsDense(0, 2) && setup.shape(1).form == Form::kIds;
    const bool suits = (setup.IsDense(0, 1) || two_columns) && setup.IsColumn(1) &&
                       setup.shape(1).width <= 2 && !setup.network.As<ClassScorer>(setup.inputs[0]);
    return suits ? "" : "scores of width 1 or 2, and labels of two classes";
  }

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    return AreaUnderRoc(rows,
                        [](const ScoredRow& row) { return row.label > 0.5f ? row.weight : 0; });
  }
};

const RegisterEvaluator<Auc> kAuc({
    .type = "auc",
    .doc = "The exact area under the ROC curve of the last column of scores. A tie counts half. It "
           "is undefined, and null in JSON, unless both classes occur.",
    .inputs = {"scores", "label"},
});

}  // namespace
}  // namespace paddle_mini
