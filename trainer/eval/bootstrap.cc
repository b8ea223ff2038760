#include "trainer/eval/bootstrap.h"

#include <algorithm>

#include "math/random.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

void ForEachResample(size_t samples, const std::function<void(std::span<const int>)>& visit) {
  constexpr int kResamples = 500;
  Random random(SubKey(0, "bootstrap"));
  std::vector<int> repeats(samples);
  for (int draw = 0; draw < kResamples; ++draw) {
    Phase::Poll();
    std::ranges::fill(repeats, 0);
    for (size_t i = 0; i < samples; ++i) ++repeats[random.Bits() % samples];
    visit(repeats);
  }
}

Interval Interval::Of(std::vector<double> values) {
  const size_t undefined = std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.size() <= undefined) return {};
  std::ranges::sort(values);
  const size_t tail = values.size() / 40;
  return {values[tail], values[values.size() - 1 - tail]};
}

void SampleSums::Add(std::span<const double> terms) {
  const size_t most_pools = std::clamp<size_t>(400'000 / terms.size(), 50, 2000);
  if (samples_++ < most_pools) return void(pools_.emplace_back(terms.begin(), terms.end()));
  std::vector<double>& pool = pools_[SubKey(0, samples_) % pools_.size()];
  for (size_t i = 0; i < terms.size(); ++i) pool[i] += terms[i];
}

void SampleSums::Resample(const std::function<void(std::span<const double>)>& visit) const {
  if (pools_.size() < 2) return;
  std::vector<double> sums(pools_[0].size());
  ForEachResample(pools_.size(), [&](std::span<const int> repeats) {
    std::ranges::fill(sums, 0);
    for (size_t pool = 0; pool < pools_.size(); ++pool) {
      for (size_t i = 0; repeats[pool] > 0 && i < sums.size(); ++i)
        sums[i] += repeats[pool] * pools_[pool][i];
    }
    visit(sums);
  });
}

}  // namespace paddle_mini
