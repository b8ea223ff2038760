// Prints the most floating-point operations a second that so many threads can do, from
// multiply-adds that never leave the registers.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "math/cpu/launch.h"

namespace paddle_mini {
namespace {

constexpr int kRounds = 10'000'000;

// Twelve vectors of sums hide the latency of a multiply-add.
template <int kLanes>
struct Chains {
  static constexpr int kSums = 12 * kLanes;
  float* results;

  void operator()(int thread, int /*end*/) const {
    float sums[kSums];
    for (int i = 0; i < kSums; ++i) sums[i] = static_cast<float>(i);
    const float factor = results[thread];
    for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
      for (int first = 0; first < kSums; first += kLanes)
        cpu::VectorLanes().For(kLanes,
                               [&](int i) { sums[first + i] = sums[first + i] * factor + 1; });
    }
    results[thread] = *std::max_element(sums, sums + kSums);
  }
};

template <int kLanes>
double BestRate(CpuDevice& device) {
  double best = 0;
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<float> results(device.threads(), 0.5f);
    const auto start = std::chrono::steady_clock::now();
    cpu::RunLoop(device, device.threads(), INT64_MAX, Chains<kLanes>{results.data()});
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best =
        std::max(best, 2.0 * kRounds * Chains<kLanes>::kSums * device.threads() / seconds.count());
  }
  return best;
}

}  // namespace
}  // namespace paddle_mini

int main(int argc, char** argv) {
  paddle_mini::CpuDevice device(argc > 1 ? std::stoi(argv[1]) : 0);
  std::printf("%.4g\n",
              std::max(paddle_mini::BestRate<8>(device), paddle_mini::BestRate<16>(device)));
}
