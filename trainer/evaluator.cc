#include "trainer/evaluator.h"

#include "math/dense.h"
#include "math/launch.h"
#include "math/padding.h"
#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {
namespace {

struct SequenceWeightKernel {
  Sequences sequences;
  ColumnView weights;
  MatrixView terms;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    float* own = terms.Row(sequences.starts[sequence]);
    lanes.For(sequences.Length(sequence) * terms.cols, [&](int i) { own[i] *= weights(sequence); });
  }
};

}  // namespace

OptionSpec ThresholdOption() {
  return {"classification_threshold", OptionType::kNumber, "",
          "Scores above this mean yes. The default is 0.5 for probabilities, and otherwise 0."};
}

float EvaluatorSetup::Threshold() const {
  if (!options.Text("classification_threshold").empty())
    return options.Number("classification_threshold");
  return network.graph().GivesProbabilities(inputs[0]) ? 0.5f : 0;
}

bool EvaluatorSetup::IsGrouped(int input) const {
  return shape(input).sequence || LayOutRows(network)[inputs[input]].in_lists;
}

std::string UnmetQueries(const EvaluatorSetup& setup) {
  return setup.IsGrouped(0) ? "" : "rows grouped into queries, by qid: fields or a .query file";
}

void RequireQueries(const EvaluatorSetup& setup, const Argument& scores) {
  if (scores.sequences) return;
  Fail(setup.name, " needs rows grouped into queries. Give the data qid: fields or a .query file.");
}

Totals::Totals(Device& device, int count)
    : terms_(device), sums_(device, 1, count), missing_queries_(device) {
  sums_.Zero();
}

void Totals::Add(int rows, const std::function<void(MatrixView)>& fill) {
  fill(terms_.Resize(rows, sums_.cols()));
  if (rows == measured_.rows) ZeroPadding(terms_.device(), measured_.sequences, terms_.view());
  if (sequence_weights_ && rows == measured_.rows) {
    ForEachRow(terms_.device(), measured_.sequences.count, 16 * int64_t{sums_.cols()},
               SequenceWeightKernel{measured_.sequences, *sequence_weights_, terms_.view()});
  }
  RowFlags missing = measured_.missing;
  if (missing && rows != measured_.rows) {
    if (!measured_.sequences || rows != measured_.sequences.count) {
      Fail(
          "an evaluator cannot leave out the rows that lack a label, as its totals have no term "
          "for each row or query. Give its class SkipMissing().");
    }
    missing_queries_.Reset(rows);
    missing_queries_.AddSequences(missing, measured_.sequences, {});
    missing = missing_queries_.flags();
  }
  ZeroMissing(terms_.device(), missing, terms_.view());
  AddColumnTotals(terms_.device(), 1, terms_.view(), sums_.data());
  if (take_sample_) ReportSamples();
}

void Totals::Add(std::span<const float> terms) {
  Add(static_cast<int>(terms.size()) / sums_.cols(),
      [&](MatrixView /*room*/) { terms_.Upload(terms); });
}

// The rows of a query or a sentence are not independent, so they make one sample.
void Totals::ReportSamples() const {
  const std::vector<float> terms = Download(terms_);
  const Sequences& sequences = measured_.sequences;
  const bool joins_rows =
      sequences && terms_.rows() == measured_.rows && terms_.rows() != sequences.count;
  std::vector<double> sums(sums_.cols());
  for (int sample = 0, row = 0; sample < (joins_rows ? sequences.count : terms_.rows()); ++sample) {
    std::ranges::fill(sums, 0);
    for (; row < (joins_rows ? measured_.host_starts[sample + 1] : sample + 1); ++row) {
      for (size_t col = 0; col < sums.size(); ++col) sums[col] += terms[row * sums.size() + col];
    }
    take_sample_(sums);
  }
}

std::vector<double> Totals::Take() {
  std::vector<double> sums = Download(sums_);
  sums_.Zero();
  return sums;
}

}  // namespace paddle_mini
