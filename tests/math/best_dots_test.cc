#include "math/best_dots.h"

#include <algorithm>
#include <numeric>

#include "math/cpu/cpu_device.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

// Small whole numbers give exact products, and many ties.
std::vector<float> WholeValues(int count, uint64_t seed) {
  std::vector<float> values = RandomValues(count, seed);
  for (float& value : values) value = std::round(2 * value);
  return values;
}

// Each query passes over every third candidate, from a place of its own.
void ExpectSameAsSorting(Device& device, int queries, int candidates, int width, int k) {
  SCOPED_TRACE(testing::PrintToString(std::vector{queries, candidates, width, k}));
  const std::vector<float> left = WholeValues(queries * width, 1),
                           right = WholeValues(candidates * width, 2),
                           factors = WholeValues(candidates, 3);
  std::vector<int> excluded, starts = {0};
  for (int query = 0; query < queries; ++query) {
    for (int id = query % 3; id < candidates; id += 3) excluded.push_back(id);
    starts.push_back(static_cast<int>(excluded.size()));
  }
  Array<int> ids(device, queries, k);
  Matrix scores(device, queries, k);
  BestDots(device,
           {Uploaded(device, left, width).view(),
            Uploaded(device, right, width).view(),
            {.rows = queries,
             .ids = Uploaded(device, excluded).data(),
             .row_starts = Uploaded(device, starts).data()},
            Uploaded(device, factors).view()},
           ids.view(), scores.view());
  const std::vector<int> found = Download(ids);
  const std::vector<float> values = Download(scores);
  for (int query = 0; query < queries; ++query) {
    std::vector<double> dots(candidates, -INFINITY);
    for (int id = 0; id < candidates; ++id) {
      if (id % 3 == query % 3) continue;
      dots[id] =
          factors[id] * std::inner_product(&left[query * width], &left[query * width] + width,
                                           &right[id * width], 0.0);
    }
    std::vector<int> order(candidates);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int id) { return dots[id]; });
    for (int place = 0; place < k; ++place) {
      ASSERT_EQ(values[query * k + place], dots[order[place]]);
      if (std::isinf(dots[order[place]])) continue;
      ASSERT_EQ(found[query * k + place], order[place]);
    }
  }
}

using Dots = OnDevice;
PM_TEST_ON_EVERY_DEVICE(Dots);

TEST_P(Dots, TheBestAreThoseOfAStableSort) {
  ExpectSameAsSorting(device(), 1, 1, 1, 1);
  ExpectSameAsSorting(device(), 3, 64, 5, 64);
  ExpectSameAsSorting(device(), 7, 203, 300, 10);
  ExpectSameAsSorting(device(), 2, 400, 3, 130);
}

TEST(DotsOnThreads, ShareOutQueriesOrCandidates) {
  CpuDevice cpu(3);
  ExpectSameAsSorting(cpu, 2, 5001, 64, 20);
  ExpectSameAsSorting(cpu, 1200, 130, 8, 5);
}

}  // namespace
}  // namespace paddle_mini
