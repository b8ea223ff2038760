#pragma once

#include "trainer/eval/test_set.h"

namespace paddle_mini {

// What a metric comes to with no model at all.
struct Baseline {
  std::string method;  // Such as "always guessing the mean".
  double value = 0;
  double spread = 0;  // For a random method, the deviation from one draw to the next.
};

// It runs the evaluator that gave `metric` on a plain guess, for the rows of `data` or, if that
// would take long, for an even share of them. It gives nothing if no plain guess suits.
std::optional<Baseline> MeasureBaseline(const EvaluatorChoice& choice, const std::string& metric,
                                        TestSet& data, CpuDevice& host);

}  // namespace paddle_mini
