#pragma once

#include "math/scalar.h"

namespace paddle_mini {

// A number together with its derivative. A formula that is written with these gives its own slope
// (forward-mode differentiation), and the compiler drops whichever half is not used.
struct Dual {
  float value;
  float slope;

  // NOLINTNEXTLINE(google-explicit-constructor): constants mix freely into a formula.
  PM_HOST_DEVICE Dual(float value, float slope = 0) : value(value), slope(slope) {}

  friend PM_HOST_DEVICE Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  friend PM_HOST_DEVICE Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend PM_HOST_DEVICE Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  friend PM_HOST_DEVICE Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend PM_HOST_DEVICE Dual operator/(Dual a, Dual b) {
    const float ratio = a.value / b.value;
    return {ratio, (a.slope - ratio * b.slope) / b.value};
  }

  friend PM_HOST_DEVICE bool operator<(Dual a, Dual b) { return a.value < b.value; }
  friend PM_HOST_DEVICE bool operator>(Dual a, Dual b) { return a.value > b.value; }
  friend PM_HOST_DEVICE bool operator<=(Dual a, Dual b) { return a.value <= b.value; }
  friend PM_HOST_DEVICE bool operator>=(Dual a, Dual b) { return a.value >= b.value; }

  friend PM_HOST_DEVICE Dual Min(Dual a, Dual b) { return Choose(b < a, b, a); }
  friend PM_HOST_DEVICE Dual Max(Dual a, Dual b) { return Choose(b > a, b, a); }
  friend PM_HOST_DEVICE Dual Clamp(Dual x, Dual low, Dual high) { return Min(Max(x, low), high); }
  friend PM_HOST_DEVICE Dual Abs(Dual x) { return x.Through(Abs(x.value), Sign(x.value)); }
  friend PM_HOST_DEVICE Dual Log(Dual x) { return x.ThroughSteep(Log(x.value), 1 / x.value); }
  friend PM_HOST_DEVICE Dual Softplus(Dual x) {
    const float y = Softplus(x.value);
    return x.Through(y, Exp(x.value - y));
  }
  friend PM_HOST_DEVICE Dual Exp(Dual x) {
    const float y = Exp(x.value);
    return x.Through(y, y);
  }
  friend PM_HOST_DEVICE Dual Sqrt(Dual x) {
    const float y = Sqrt(x.value);
    return x.ThroughSteep(y, 0.5f / y);
  }
  friend PM_HOST_DEVICE Dual Sigmoid(Dual x) {
    const float y = Sigmoid(x.value);
    return x.Through(y, y * (1 - y));
  }
  friend PM_HOST_DEVICE Dual Tanh(Dual x) {
    const float y = Tanh(x.value);
    return x.Through(y, 1 - y * y);
  }
  friend PM_HOST_DEVICE Dual NormalCdf(Dual x) {
    const float density = NormalDensity(x.value);
    return x.Through(NormalCdf(x.value, density), density);
  }

 private:
  PM_HOST_DEVICE static Dual Choose(bool first, Dual a, Dual b) {
    return {first ? a.value : b.value, first ? a.slope : b.slope};
  }

  // The chain rule.
  PM_HOST_DEVICE Dual Through(float result, float steepness) const {
    return {result, slope * steepness};
  }

  // The same for a function that may be infinitely steep, where a constant still has no slope.
  PM_HOST_DEVICE Dual ThroughSteep(float result, float steepness) const {
    return Through(result, slope == 0 ? 0 : steepness);
  }
};

}  // namespace paddle_mini
