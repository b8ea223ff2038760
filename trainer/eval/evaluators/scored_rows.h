#pragma once

#include <span>

#include "trainer/evaluator.h"

namespace paddle_mini {

struct ScoredRow {
  float score;  // The last column.
  float label;
  float weight;
  int group;  // The same for the rows of one query. Rows::kUnknownId if training never saw it.
};

// A metric that has to sort all rows. They gather on the device, and are downloaded once.
class ScoredRows : public Evaluator {
 public:
  enum class Groups { kNone, kSequences, kThirdInput };

  explicit ScoredRows(const EvaluatorSetup& setup, Groups groups = Groups::kNone)
      : setup_(setup), groups_(groups), rows_(setup.network.device(), 0, 1) {}

  bool SkipMissing(RowFlags missing) override {
    missing_ = missing;
    return true;
  }

  void Add(Workspace& workspace) override;
  bool Combine(Ranks& ranks) override;
  Metrics Finish() override;
  std::vector<double> Resample() const override;

 private:
  // Higher is better. The rows have known labels, and no score is NaN. They are in order of group,
  // and within one of rising score.
  virtual double Measure(std::vector<ScoredRow> rows) const = 0;

  EvaluatorSetup setup_;
  Groups groups_;
  RowFlags missing_;
  Array<ScoredRow> rows_;
  std::vector<ScoredRow> finished_;  // As Measure last had them.
};

// The runs of neighbouring rows that agree in `field`.
template <class T>
std::vector<std::span<const ScoredRow>> RunsOf(std::span<const ScoredRow> rows,
                                               T ScoredRow::*field) {
  std::vector<std::span<const ScoredRow>> runs;
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && rows[end].*field == rows[first].*field) ++end;
    runs.push_back(rows.subspan(first, end - first));
  }
  return runs;
}

// The area under the ROC curve of rows in order of score, or NaN unless both classes occur.
// `positive` gives the part of a row's weight that is positive. A tie counts half.
double AreaUnderRoc(std::span<const ScoredRow> rows, float (*positive)(const ScoredRow&));

}  // namespace paddle_mini
