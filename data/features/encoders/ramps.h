#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "data/features/encoder.h"

// The piecewise-linear encoding (Gorishniy, Rubachev and Babenko, 2022), which lets a layer learn a
// different slope in each bin. A "ramp" is one bin's input: it rises linearly from one knot (bin
// edge) to the next, and is flat elsewhere.
namespace paddle_mini {

// The feed's `bins`, which has to be in range.
int BinsOf(const FitCall& call);

// Each distinct one of these values becomes a knot.
void SetKnots(std::vector<double> values, FittedNumber& number);

inline int NumRamps(const FittedNumber& number) { return std::max(number.knots_size() - 1, 0); }

// They are scaled so that together they weigh about as much as one value.
inline float RampHeight(const FittedNumber& number) {
  return 4 / std::sqrt(static_cast<float>(std::max(number.knots_size(), 4)));
}

inline void PutRamps(const FittedNumber& number, double value, float* out) {
  const std::span knots(number.knots().data(), number.knots().size());
  if (knots.size() < 2) return;
  const float height = RampHeight(number);
  size_t bin = 0;
  for (size_t left = knots.size() - 1; left > 1; left -= left / 2)
    bin += knots[bin + left / 2] <= value ? left / 2 : 0;
  const double along = (value - knots[bin]) / (knots[bin + 1] - knots[bin]);
  std::fill(out, out + bin, height / 2);
  out[bin] = height * static_cast<float>(std::clamp(along, 0.0, 1.0) - 0.5);
  std::fill(out + bin + 1, out + knots.size() - 1, -height / 2);
}

// The ramps of each of the feed's numbers in turn, given a column for each. False if there are
// none. They are 0 where a number is not `present`, if that is given.
OnnxValue RampsInOnnx(const FittedFeed& fitted, OnnxValue values, OnnxValue present = {});

// A large data set keeps its 64-bit values. With their ramps they would be tens of times as large,
// so those are made for each batch. These make room for the values, and then say how a row is made.
void ReservePacked(const EncodeCall& call, int width, Dataset::Part& part);
void ExpandPacked(const EncodeCall& call, std::function<void(const double*, float*)> expand,
                  Dataset::Part& part);

}  // namespace paddle_mini
