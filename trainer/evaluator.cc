#include "trainer/evaluator.h"

#include "math/dense.h"
#include "math/padding.h"

namespace paddle_mini {

OptionSpec ThresholdOption() {
  return {"classification_threshold", OptionType::kNumber, "",
          "Scores above this mean yes. The default is 0.5 for probabilities, and otherwise 0."};
}

float EvaluatorSetup::Threshold() const {
  if (!options.Text("classification_threshold").empty())
    return options.Number("classification_threshold");
  return network.graph().GivesProbabilities(inputs[0]) ? 0.5f : 0;
}

std::string UnmetQueries(const EvaluatorSetup& setup) {
  return setup.shape(0).sequence ? ""
                                 : "rows grouped into queries, by qid: fields or a .query file";
}

void RequireQueries(const EvaluatorSetup& setup, const Argument& scores) {
  if (scores.sequences) return;
  Fail(setup.name, " needs rows grouped into queries. Give the data qid: fields or a .query file.");
}

Totals::Totals(Device& device, int count) : terms_(device), sums_(device, 1, count) {
  sums_.Zero();
}

void Totals::Add(int rows, const std::function<void(MatrixView)>& fill) {
  fill(terms_.Resize(rows, sums_.cols()));
  if (rows == measured_.rows) ZeroPadding(terms_.device(), measured_.sequences, terms_.view());
  AddColumnTotals(terms_.device(), 1, terms_.view(), sums_.data());
}

std::vector<double> Totals::Take() {
  std::vector<double> sums = Download(sums_);
  sums_.Zero();
  return sums;
}

}  // namespace paddle_mini
