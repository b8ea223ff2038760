#include "data/features/tally.h"

#include <gtest/gtest.h>

namespace paddle_mini {
namespace {

TEST(ValueSample, AVeryCommonValueTakesOnlyOneCutPoint) {
  ValueSample sample;
  for (int row = 0; row < 1000; ++row) sample.Add(row < 970 ? 0 : row - 969);
  EXPECT_EQ(sample.Quantiles(4), (std::vector<double>{0, 0, 0, 0, 30}));
  EXPECT_EQ(sample.CutPoints(4), (std::vector<double>{0, 0, 10, 20, 30}));
}

}  // namespace
}  // namespace paddle_mini
