// Prints the floating-point operations a second with which so many threads find users' best 20
// items. peak_bench gives the figure to compare them with.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "math/best_dots.h"
#include "math/cpu/cpu_device.h"
#include "math/matrix.h"
#include "math/random.h"

namespace paddle_mini {
namespace {

Matrix RandomVectors(CpuDevice& device, int rows, int width) {
  Matrix vectors(device, rows, width);
  Random random(rows);
  std::generate_n(vectors.data(), vectors.size(), [&] { return random.Uniform(-1, 1); });
  return vectors;
}

double BestRate(CpuDevice& device, int num_items, int width) {
  constexpr int kUsers = 3072, kTop = 20, kTrials = 5;
  const Matrix users = RandomVectors(device, kUsers, width);
  const Matrix items = RandomVectors(device, num_items, width);
  Array<int> ids(device, kUsers, kTop);
  Matrix scores(device, kUsers, kTop);
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    BestDots(device, {users.view(), items.view()}, ids.view(), scores.view());
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * kUsers * static_cast<double>(items.size()) / seconds.count());
  }
  return best;
}

}  // namespace
}  // namespace paddle_mini

int main(int argc, char** argv) {
  paddle_mini::CpuDevice device(argc > 1 ? std::stoi(argv[1]) : 0);
  for (const auto& [items, width] : {std::pair{17'000, 64}, {100'000, 64}, {41'000, 768}})
    std::printf("%d items of width %d: %.4g\n", items, width,
                paddle_mini::BestRate(device, items, width));
}
