#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <vector>

// How much a metric would change on other data of the same kind and size (Efron, 1979). The draws
// are the same in every run.

namespace paddle_mini {

// Draws so many samples with replacement, many times over. `visit` gets how often each came up.
void ForEachResample(size_t samples, const std::function<void(std::span<const int>)>& visit);

// It is NaN where it cannot be worked out.
struct Interval {
  double low = NAN;
  double high = NAN;

  // The middle 95% of a metric's values on the resamples.
  static Interval Of(std::vector<double> values);
};

// For a metric that is a function of sums over the samples. Beyond a few thousand, samples are
// pooled at random, which keeps the spread of the sums and bounds the memory and the time.
class SampleSums {
 public:
  void Add(std::span<const double> terms);
  // It visits the sums of each resample, and none if there is only one sample.
  void Resample(const std::function<void(std::span<const double>)>& visit) const;

 private:
  std::vector<std::vector<double>> pools_;
  uint64_t samples_ = 0;
};

}  // namespace paddle_mini
