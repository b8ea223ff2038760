#pragma once

#include "trainer/eval/label_summary.h"
#include "trainer/eval/test_set.h"

namespace paddle_mini {

// Lines for the log that set each task's first metric beside a plain baseline's. One that starts
// with "warning: " says that the model is no better. `metrics` are those of `data`, which `name`
// describes, as "the test data" does.
std::vector<std::string> CompareWithBaseline(const Metrics& metrics, const LabelSummaries& labels,
                                             TestSet& data, const std::string& name,
                                             CpuDevice& host);

}  // namespace paddle_mini
