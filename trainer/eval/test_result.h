#pragma once

#include "trainer/eval/baseline.h"
#include "trainer/eval/bootstrap.h"

namespace paddle_mini {

// A metric, with what it takes to judge it.
struct Estimate {
  Metric metric;
  Interval interval = {};
  std::optional<Baseline> baseline = {};
  std::vector<double> of_samples = {};  // Its value on each sample alone; or empty.
};

// All that `test` finds.
struct TestResult {
  std::vector<Estimate> estimates;
  std::string sample_noun;                     // "row", "query", "sequence" or "user".
  std::vector<std::string> sample_names = {};  // Empty unless they were asked for.
  Notes notes = {};

  Metrics metrics() const;
  // The one that a pass would be judged by.
  const Estimate& headline() const;
  // A heading, and then a row of cells for each metric that is better or worse.
  std::vector<std::vector<std::string>> Rows() const;
};

// Unless it `seeks_baselines` it reads a stream only once.
TestResult TestModel(const Model& model, Source source, TestRequest request, bool seeks_baselines,
                     CpuDevice& host);

}  // namespace paddle_mini
