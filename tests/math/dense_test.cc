#include "math/dense.h"

#include <algorithm>
#include <numeric>

#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

using Dense = OnDevice;
PM_TEST_ON_EVERY_DEVICE(Dense);

TEST_P(Dense, SumsColumnsOfAnyShape) {
  for (const int rows : {1, 8, 21, 700}) {
    for (const int cols : {1, 15, 33, 70}) {
      const std::vector<float> values = RandomValues(rows * cols, 1);
      std::vector<double> twice(cols);
      for (int i = 0; i < rows * cols; ++i) twice[i % cols] += 2.0 * values[i];
      const Matrix in = Uploaded(device(), values, cols);
      Matrix sums(device(), 1, cols);
      PutColumnSums(device(), in.view(), {sums.view(), false});
      PutColumnSums(device(), in.view(), {sums.view(), true});
      EXPECT_TRUE(AllNear(Download(sums), twice));
      Array<double> totals = Uploaded(device(), std::vector<double>(cols));
      AddColumnTotals(device(), 2, in.view(), totals.data());
      const std::vector<double> found = Download(totals);
      EXPECT_TRUE(AllNear({found.begin(), found.end()}, twice));
    }
  }
}

TEST_P(Dense, TopKIsAStableSort) {
  for (const int cols : {5, 200, 5003}) {
    std::vector<float> values = RandomValues(cols, 1);
    for (float& value : values) value = std::round(20 * value);  // Gives ties, and both zeros.
    values[1] = values[3] = -INFINITY;
    std::vector<int> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return values[i]; });
    for (const int k : {1, 4, std::min(cols, 200)}) {
      Array<int> ids(device(), 1, k);
      Matrix best(device(), 1, k);
      TopK(device(), Uploaded(device(), values, cols).view(), ids.view(), best.view());
      EXPECT_EQ(Download(ids), std::vector(order.begin(), order.begin() + k));
      EXPECT_EQ(Download(best).back(), values[order[k - 1]]);
    }
  }
}

using KernelCounts = OnDevice;
PM_TEST_ON(KernelCounts, "ptx");

TEST_P(KernelCounts, TopKSharesALongRowAmongLanes) {
  Array<int> ids(device(), 1, 20);
  Matrix best(device(), 1, 20);
  const Matrix scores = Uploaded(device(), RandomValues(50'000, 1), 50'000);
  TopK(device(), scores.view(), ids.view(), best.view());
  device().Wait();
  RecordProperty("instructions", static_cast<int>(ptx::LastLaunch().instructions));
  EXPECT_LT(ptx::LastLaunch().instructions, 17'000);
}

TEST_P(Dense, DropoutKeepsItsShareAndFollowsTheKey) {
  const auto dropped = [&](uint64_t key) {
    Matrix values = Uploaded(device(), std::vector<float>(20000, 1), 500);
    Dropout(device(), 0.3f, Uploaded(device(), std::vector{key}).data(), 7, values.view(),
            values.view());
    return Download(values);
  };
  const std::vector<float> first = dropped(1);
  EXPECT_NEAR(std::accumulate(first.begin(), first.end(), 0.0) / 20000, 0.7, 0.01);
  EXPECT_FALSE(std::equal(first.begin(), first.begin() + 500, first.begin() + 500));
  EXPECT_EQ(dropped(1), first);
  EXPECT_NE(dropped(2), first);
}

}  // namespace
}  // namespace paddle_mini
