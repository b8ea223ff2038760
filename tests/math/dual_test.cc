#include "math/dual.h"

#include <gtest/gtest.h>

#include <cmath>

namespace paddle_mini {
namespace {

void ExpectValueAndSlope(Dual (*ours)(Dual), double (*right)(double)) {
  for (const float x : {-7.f, -0.8f, 0.3f, 1.5f, 20.f}) {
    const Dual y = ours(Dual(x, 3));
    const double slope = 3 * (right(x + 1e-6) - right(x - 1e-6)) / 2e-6;
    EXPECT_NEAR(y.value, right(x), 1e-5 * (1 + std::abs(right(x)))) << x;
    EXPECT_NEAR(y.slope, slope, 1e-5 * (1 + std::abs(slope))) << x;
  }
}

TEST(Dual, EveryFunctionGivesItsSlope) {
  ExpectValueAndSlope([](Dual x) { return (2 - x * x) / (x + 9) + -x; },
                      [](double x) { return (2 - x * x) / (x + 9) - x; });
  ExpectValueAndSlope([](Dual x) { return Exp(x / 4) * Tanh(x); },
                      [](double x) { return std::exp(x / 4) * std::tanh(x); });
  ExpectValueAndSlope([](Dual x) { return Log(Abs(x)) + Sqrt(x * x + 1); },
                      [](double x) { return std::log(std::abs(x)) + std::sqrt(x * x + 1); });
  ExpectValueAndSlope([](Dual x) { return Softplus(x) + Sigmoid(x); },
                      [](double x) { return std::log1p(std::exp(x)) + 1 / (1 + std::exp(-x)); });
  ExpectValueAndSlope([](Dual x) { return NormalCdf(x); },
                      [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; });
  ExpectValueAndSlope(
      [](Dual x) { return Clamp(x, -1, 1) + (x > 1 ? x * x : x); },
      [](double x) { return std::fmin(std::fmax(x, -1), 1) + (x > 1 ? x * x : x); });
}

TEST(Dual, AConstantHasNoSlopeEvenWhereTheFunctionIsInfinitelySteep) {
  EXPECT_EQ((Dual(2, 1) + Sqrt(Dual(0))).slope, 1);
}

}  // namespace
}  // namespace paddle_mini
