#pragma once

#include "math/cpu/launch.h"

namespace paddle_mini {

// As lanes.For, for a loop that may be as short as a row of a small image. It may call f twice for
// one i, so f must not accumulate.
template <class Lanes, class F>
PM_HOST_DEVICE void ShortFor(Lanes lanes, int count, const F& f) {
  lanes.For(count, f);
}

// The last run overlaps the one before it, where a compiler would finish with scalar code.
template <int kRun = 8, class F>
PM_HOST_DEVICE void ShortFor(cpu::VectorLanes lanes, int count, const F& f) {
  if (count < kRun) {
    if constexpr (kRun > 4) return ShortFor<kRun / 2>(lanes, count, f);
    return lanes.For(count, f);
  }
  for (int start = 0; start < count; start += kRun) {
    const int64_t first = Min(start, count - kRun);
    lanes.For(kRun, [&](int i) { f(first + i); });
  }
}

}  // namespace paddle_mini
