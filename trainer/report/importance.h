#pragma once

#include "trainer/eval/test_set.h"

namespace paddle_mini {

// Permutation importance (Breiman, 2001): how much worse a metric gets when one column's cells are
// shuffled among the rows.
struct Importances {
  int rows = 0;                                                 // Those that it was measured on.
  std::vector<std::pair<std::string, double>> of_columns = {};  // The most important first.
};

// The features of a libsvm file count as columns. It gives none unless there are two or more.
Importances MeasureImportances(const Model& model, const Table& table, const TestRequest& request,
                               const Metric& metric, CpuDevice& host);

}  // namespace paddle_mini
