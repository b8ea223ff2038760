#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

// A warp's registers, and sets of its lanes.

namespace paddle_mini::ptx {

constexpr int kWarpSize = 32;
constexpr int kMostBlockThreads = 1024;

using Mask = uint32_t;  // A bit for each lane.
constexpr Mask kAllLanes = ~Mask{0};

// Every type takes 64 bits a lane. A value is extended when written, and cut short when read.
struct alignas(32) Register : std::array<uint64_t, kWarpSize> {};

template <class T>
T FromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, bool>) {
    return (bits & 1) != 0;
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
uint64_t ToBits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

constexpr bool Contains(Mask lanes, int lane) { return (lanes >> lane & 1) != 0; }

template <class F>
void ForEachLane(Mask lanes, const F& f) {
  for (; lanes != 0; lanes &= lanes - 1) f(std::countr_zero(lanes));
}

inline Mask TrueLanes(const Register& predicate) {
  uint64_t lanes = 0;
#pragma omp simd reduction(| : lanes)
  for (uint64_t lane = 0; lane < kWarpSize; ++lane) lanes |= (predicate[lane] & 1) << lane;
  return static_cast<Mask>(lanes);
}

}  // namespace paddle_mini::ptx
