#pragma once

#include "data/batching/dataset.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {

// Measures a model on whole data sets, with dropout off.
class Tester {
 public:
  Tester(const Network& network, const Weights& weights, CpuDevice& host,
         Ranks& ranks = Ranks::Alone(), std::span<const std::string> metrics = {});

  Meter& meter() { return meter_; }
  const std::vector<int>& targets() const { return meter_.targets(); }
  // Takes in some data. Unless it is this rank's own, all ranks have it, and each runs a share.
  void Add(const Dataset& data, bool is_own = false);

  // The metrics of what all ranks have taken in since the last call.
  Metrics Finish();

  Metrics Run(const Dataset& data) {
    Add(data);
    return Finish();
  }

 private:
  const Weights& weights_;
  CpuDevice& host_;
  Ranks& ranks_;
  double samples_ = 0;  // Their total weight, if they have weights.
  double unknown_labels_ = 0;
  std::array<double, LeftOut::kNumReasons> left_out_ = {};
  Meter meter_;
  Workspace workspace_;
};

}  // namespace paddle_mini
