#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "math/host_device.h"

// Random numbers are a pure function of a key, and keys are derived from the seed and a position
// such as (pass, batch, row). So no state is shared, saved or sent, and a draw is the same on every
// device, thread count and standard library.

namespace paddle_mini {

// A key for the `index`th thing under `key`: SplitMix64 (Steele, Lea and Flood, 2014).
PM_HOST_DEVICE uint64_t SubKey(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

inline uint64_t SubKey(uint64_t key, std::string_view name) {
  for (const char letter : name) key = SubKey(key, static_cast<unsigned char>(letter));
  return key;
}

// Uniform on [0, 1), in 32-bit arithmetic so that a loop over `index` vectorises well.
PM_HOST_DEVICE float UniformAt(uint64_t key, uint32_t index) {
  uint32_t bits = static_cast<uint32_t>(key) + index * 0x9e3779b9;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b + static_cast<uint32_t>(key >> 32);
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  return static_cast<float>(static_cast<int32_t>((bits ^ (bits >> 16)) >> 8)) * 0x1p-24f;
}

// Where a rank's rows stand in the whole batch, so that each gets the draws that one process would
// give it. Sampled negatives follow the rank's `own` rows here, and all ranks' rows there.
struct RowNumbers {
  int first = 0;
  int own = INT32_MAX;
  int first_added = 0;

  PM_HOST_DEVICE int operator()(int row) const {
    return row < own ? first + row : first_added + (row - own);
  }
};

// The draws under one key, in order, for host code.
class Random {
 public:
  explicit Random(uint64_t key) : key_(key) {}

  uint64_t Bits() { return SubKey(key_, drawn_++); }
  int Below(int limit) { return static_cast<int>(Bits() % static_cast<uint64_t>(limit)); }
  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }

  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * M_PI * Uniform());
  }

  template <class T>
  void Shuffle(std::span<T> items) {
    for (int i = static_cast<int>(items.size()); i > 1; --i) {
      std::swap(items[i - 1], items[Below(i)]);
    }
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace paddle_mini
