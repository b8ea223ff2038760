#pragma once

#include "math/scalar.h"

// Pieces of a kernel that works on one ranking list; see ForEachRow in math/launch.h for `lanes`.

namespace paddle_mini {

// Fills `order` with 0 to count - 1, sorted by before(a, b), which must be a total order. A bitonic
// network (Batcher, 1968) in the form whose comparisons all point one way, so any count will do.
template <class Lanes, class Before>
PM_HOST_DEVICE void SortPlaces(Lanes lanes, int count, int* order, const Before& before) {
  lanes.For(count, [&](int i) { order[i] = i; });
  for (int half = 1; half < count; half *= 2) {
    for (int mask = 2 * half - 1, step = half; step > 0; step /= 2, mask = step) {
      lanes.For(count, [&](int low) {
        const int high = low ^ mask;
        if (high < low || high >= count) return;
        const int a = order[low], b = order[high];
        const bool swap = before(b, a);
        order[low] = swap ? b : a;
        order[high] = swap ? a : b;
      });
    }
  }
}

// Finds each item's place by counting those that come before it, which takes a few vectors an item.
// False if the list is too long for that to pay, or has a NaN.
inline bool TrySortByCounting(int count, int* order, const float* values, const float* ties) {
  constexpr int kRun = 16, kLongest = 8 * kRun;
  if (count > kLongest) return false;
  for (int i = 0; i < count; ++i) order[i] = -1;
  for (int first = 0; first < count; first += kRun) {
    const int length = Min(kRun, count - first);
    float own[kRun] = {}, own_ties[kRun] = {};
    int places[kRun] = {};
    for (int i = 0; i < length; ++i) {
      own[i] = values[first + i];
      own_ties[i] = ties ? ties[first + i] : 0;
    }
    for (int other = 0; other < count; ++other) {
      const float value = values[other], tie = ties ? ties[other] : 0;
#pragma omp simd
      for (int i = 0; i < kRun; ++i) {
        const int wins_tie = (tie < own_ties[i] ? 1 : 0) |
                             ((tie == own_ties[i] ? 1 : 0) & (other < first + i ? 1 : 0));
        places[i] += (value > own[i] ? 1 : 0) | ((value == own[i] ? 1 : 0) & wins_tie);
      }
    }
    for (int i = 0; i < length; ++i) {
      if (order[places[i]] >= 0) return false;
      order[places[i]] = first + i;
    }
  }
  return true;
}

// Largest first, and the `last` rows after all others. Of equal values, the one with the least of
// `ties` is first, if there are those, and otherwise the earliest.
template <class Lanes, class Flags>
PM_HOST_DEVICE void SortDescending(Lanes lanes, int count, int* order, const float* values,
                                   Flags last, const float* ties = nullptr) {
#ifndef __CUDA_ARCH__
  if (!last && TrySortByCounting(count, order, values, ties)) return;
#endif
  SortPlaces(lanes, count, order, [&](int a, int b) {
    if (last(a) != last(b)) return last(b);
    if (values[a] != values[b]) return values[a] > values[b];
    return ties && ties[a] != ties[b] ? ties[a] < ties[b] : a < b;
  });
}

// The best few of many candidates, found in n log k steps. Until it is sorted it is a heap with the
// worst on top. Of equal values the lower id is the better. Only one lane may change it.
struct BestCandidates {
  int* ids;
  float* values;
  int length;

  template <class Lanes>
  PM_HOST_DEVICE void Clear(Lanes lanes) const {
    lanes.For(length, [&](int place) {
      ids[place] = -1;
      values[place] = -kInfinity;
    });
  }

  PM_HOST_DEVICE bool is_full() const { return ids[0] >= 0; }
  PM_HOST_DEVICE float worst() const { return values[0]; }
  PM_HOST_DEVICE bool Admits(int id, float value) const { return IsBehind(0, id, value); }

  // Puts a candidate that it admits in place of the worst.
  PM_HOST_DEVICE void Add(int id, float value) const { SiftDown(id, value, length); }

  // Leaves the best first.
  PM_HOST_DEVICE void Sort() const {
    for (int last = length - 1; last > 0; --last) {
      const int id = ids[last];
      const float value = values[last];
      ids[last] = ids[0];
      values[last] = values[0];
      SiftDown(id, value, last);
    }
  }

  PM_HOST_DEVICE bool IsBehind(int place, int id, float value) const {
    return ids[place] < 0 || values[place] < value ||
           (values[place] == value && ids[place] > id && id >= 0);
  }

  PM_HOST_DEVICE void SiftDown(int id, float value, int size) const {
    int place = 0;
    for (int child = 1; child < size; place = child, child = 2 * child + 1) {
      if (child + 1 < size && IsBehind(child + 1, ids[child], values[child])) ++child;
      if (!IsBehind(child, id, value)) break;
      ids[place] = ids[child];
      values[place] = values[child];
    }
    ids[place] = id;
    values[place] = value;
  }
};

// 2^grade - 1 stays far from overflow up to here.
constexpr float kMostExponentialGrade = 100;

PM_HOST_DEVICE float Gain(float grade, bool exponential) {
  if (!exponential) return grade;
  // A whole grade gives an exact power of two.
  const int whole = static_cast<int>(Min(kMostExponentialGrade, Max(0.f, grade)));
  const auto power = BitCast<float>(static_cast<uint32_t>(whole + 127) << 23);
  return power * Exp((grade - static_cast<float>(whole)) * 0.693147181f) - 1;
}

// 1 / log2(rank + 2), for ranks from 0.
PM_HOST_DEVICE float Discount(int rank) { return 0.693147181f / Log(static_cast<float>(rank + 2)); }

template <class Lanes>
PM_HOST_DEVICE float Dcg(Lanes lanes, int top, const int* order, const float* gains) {
  return lanes.Sum(top, [&](int rank) { return gains[order[rank]] * Discount(rank); });
}

}  // namespace paddle_mini
