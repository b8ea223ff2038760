#include "math/ranking.h"

#include <numeric>

#include "math/cpu/launch.h"
#include "paddle_mini/argument.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

TEST(SortDescending, IsAStableSortAtEveryLengthAndSurvivesANan) {
  for (int count = 1; count < 140; ++count) {
    std::vector<float> values = RandomValues(count, count), ties = RandomValues(count, count + 999);
    for (std::vector<float>* own : {&values, &ties})
      std::ranges::transform(*own, own->begin(), [](float x) { return std::round(3 * x); });
    std::vector<int> rows(count), order(count);
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<int> expected = rows;
    std::ranges::stable_sort(expected, {}, [&](int i) { return std::pair(-values[i], ties[i]); });
    SortDescending(cpu::VectorLanes(), count, order.data(), values.data(), RowFlags(), ties.data());
    EXPECT_EQ(order, expected) << count;
    values[count / 2] = NAN;
    SortDescending(cpu::VectorLanes(), count, order.data(), values.data(), RowFlags());
    EXPECT_TRUE(std::ranges::is_permutation(order, rows)) << count;
  }
}

}  // namespace
}  // namespace paddle_mini
