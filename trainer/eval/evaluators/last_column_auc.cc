#include <cmath>

#include "trainer/eval/evaluators/scored_rows.h"

namespace paddle_mini {
namespace {

class LastColumnAuc final : public ScoredRows {
 public:
  using ScoredRows::ScoredRows;

  static std::string Unmet(const EvaluatorSetup& setup) {
    return setup.IsScores(0) && setup.IsColumn(1) ? "" : "dense scores, and one label per row";
  }

 private:
  double Measure(std::vector<ScoredRow> rows) const override {
    const double area =
        AreaUnderRoc(rows, [](const ScoredRow& row) { return row.label >= 1 ? row.weight : 0; });
    return std::isnan(area) ? 0 : area;
  }
};

const RegisterEvaluator<LastColumnAuc> kLastColumnAuc({
    .type = "last-column-auc",
    .doc = "Legacy PaddlePaddle's area under the ROC curve of the last column of scores. Labels "
           "from 1 up are positive. A tie counts half, and it is 0 unless both classes occur.",
    .inputs = {"scores", "label"},
});

}  // namespace
}  // namespace paddle_mini
