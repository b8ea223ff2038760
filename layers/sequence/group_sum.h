#pragma once

#include "math/gradient.h"
#include "math/launch.h"

// Summing groups of rows, and repeating a row over each group. Each is the other's gradient.

namespace paddle_mini {

// What a group of n rows is divided by: 1, √n or n.
enum class Divisor { kOne, kRoot, kCount };

PM_HOST_DEVICE float FactorFor(Divisor divisor, int rows) {
  const auto count = static_cast<float>(Max(rows, 1));
  return divisor == Divisor::kOne ? 1 : 1 / (divisor == Divisor::kRoot ? Sqrt(count) : count);
}

struct GroupSumKernel {
  Sequences groups;
  Divisor divisor;
  ConstMatrixView in;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const float factor = FactorFor(divisor, groups.Length(group));
    lanes.For(in.cols, [&](int col) { out.Put(group, col, 0); });
    for (int row = groups.starts[group]; row < groups.starts[group + 1]; ++row)
      lanes.For(in.cols, [&](int col) { out.view(group, col) += factor * in(row, col); });
  }
};

struct GroupRepeatKernel {
  Sequences groups;
  Divisor divisor;
  ConstMatrixView in;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const float factor = FactorFor(divisor, groups.Length(group));
    for (int row = groups.starts[group]; row < groups.starts[group + 1]; ++row)
      lanes.For(in.cols, [&](int col) { out.Put(row, col, factor * in(group, col)); });
  }
};

}  // namespace paddle_mini
