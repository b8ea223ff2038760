#pragma once

#include "trainer/eval/label_summary.h"
#include "trainer/eval/test_set.h"

namespace paddle_mini {

// A metric's value with no model at all.
struct Baseline {
  std::string method;  // Such as "always guessing the mean".
  double value = 0;
  int64_t rows = 0;                 // That have a label; for a recommender, the users.
  double spread = 0;                // For a random method, the deviation from one draw to the next.
  double typical_error = INFINITY;  // For a number: half the range of the middle 80% in training.
};

// It runs the evaluator that gave `metric` on a plain guess from the training `labels`. If the rows
// of `data` have very many scores, it takes a random share of them. It gives nothing if no guess
// suits.
std::optional<Baseline> MeasureBaseline(const EvaluatorChoice& choice, const std::string& metric,
                                        const LabelSummaries& labels, TestSet& data,
                                        CpuDevice& host);

constexpr const char* kPopularity = "recommending the most popular items";

// A recommender's metrics, if it gave everyone the most popular items that they have not had.
Metrics MeasurePopularity(TestSet& data);

}  // namespace paddle_mini
