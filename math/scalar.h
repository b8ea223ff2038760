#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "math/host_device.h"

// Elementary functions for use inside kernels. They have no branches or library calls, so loops
// over them vectorise, and both devices compute the same formula. Each is within a few units in the
// last place, and passes a NaN on so that a diverging run is noticed.

namespace paddle_mini {

constexpr float kInfinity = INFINITY;

template <class To, class From>
PM_HOST_DEVICE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Min and Max return `a` if either is NaN.
template <class T>
PM_HOST_DEVICE T Min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
PM_HOST_DEVICE T Max(T a, T b) {
  return b > a ? b : a;
}
PM_HOST_DEVICE float Clamp(float x, float low, float high) { return Min(Max(x, low), high); }
PM_HOST_DEVICE float Abs(float x) { return fabsf(x); }
PM_HOST_DEVICE float Sqrt(float x) { return sqrtf(x); }
PM_HOST_DEVICE float Sign(float x) { return (x > 0 ? 1.f : 0.f) - (x < 0 ? 1.f : 0.f); }

// ln 2 in two parts; the first is short enough that a whole multiple of it is exact.
constexpr float kLn2High = 0.693359375f;
constexpr float kLn2Low = -2.12194440e-4f;

// e^x = 2^n e^r with |r| <= ln(2) / 2, and a Taylor series for e^r.
PM_HOST_DEVICE float Exp(float x) {
  constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the low bits.
  x = Clamp(x, -105.f, 89.f);
  const float shifted = x * 1.44269504f + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - n * kLn2High) - n * kLn2Low;
  const float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
  const float series = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * tail)));
  // 2^n goes on in two halves, as n can lie beyond a float's exponent when the result does not.
  const uint32_t biased = BitCast<uint32_t>(shifted) - BitCast<uint32_t>(kRounder) + 2 * 127;
  const uint32_t half = biased / 2;
  return series * BitCast<float>(half << 23) * BitCast<float>((biased - half) << 23);
}

// ln x = n ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2^n m and m is within a factor √2 of 1.
PM_HOST_DEVICE float Log(float x) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const uint32_t offset = BitCast<uint32_t>(x) - kRootHalf;
  const auto n = static_cast<float>(static_cast<int32_t>(offset) >> 23);
  const auto m = BitCast<float>((offset & 0x7fffff) + kRootHalf);
  const float s = (m - 1) / (m + 1);
  const float q = s * s;
  const float series = s * (2 + q * (2 / 3.f + q * (2 / 5.f + q * (2 / 7.f + q * (2 / 9.f)))));
  const float finite = n * kLn2High + (series + n * kLn2Low);
  const float positive = x < kInfinity ? finite : x;
  const float edge = x == 0 ? -kInfinity : NAN;
  return x > 0 ? positive : edge;
}

// ln(1 + e^x). The last term restores what rounding 1 + small lost.
PM_HOST_DEVICE float Softplus(float x) {
  const float small = Exp(-Abs(x));
  const float sum = 1 + small;
  return Max(x, 0.f) + (Log(sum) + (small - (sum - 1)) / sum);
}

PM_HOST_DEVICE float Sigmoid(float x) {
  const float small = Exp(-Abs(x));
  return (x >= 0 ? 1 : small) / (1 + small);
}

PM_HOST_DEVICE float Tanh(float x) {
  const float q = x * x;
  const float near_zero =
      x + x * q * (-1 / 3.f + q * (2 / 15.f + q * (-17 / 315.f + q * (62 / 2835.f))));
  const float far = copysignf(1 - 2 / (Exp(2 * Abs(x)) + 1), x);
  return q < 0.0625f ? near_zero : far;
}

PM_HOST_DEVICE float NormalDensity(float x) { return 0.39894228f * Exp(-0.5f * x * x); }

// The standard normal CDF, to within 2e-7 (Abramowitz and Stegun, 26.2.17). That bound is absolute,
// so far below zero few of its digits are right.
PM_HOST_DEVICE float NormalCdf(float x, float density) {
  const float t = 1 / (1 + 0.23164189f * Abs(x));
  const float series =
      0.31938153f +
      t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f)));
  const float tail = t * series * density;
  return x < 0 ? tail : 1 - tail;
}

PM_HOST_DEVICE float NormalCdf(float x) { return NormalCdf(x, NormalDensity(x)); }

}  // namespace paddle_mini
