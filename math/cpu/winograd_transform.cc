#include "math/cpu/winograd_transform.h"

#include <array>

// Highway compiles what follows once for each instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/winograd_transform.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace paddle_mini::cpu::winograd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kChannelGrain>;
using Vector = hn::Vec<Floats>;

template <size_t kRows, size_t kCols>
using Table = std::array<std::array<float, kCols>, kRows>;

template <size_t kRows, size_t kCols>
constexpr Table<kCols, kRows> Transposed(const Table<kRows, kCols>& table) {
  Table<kCols, kRows> result = {};
  for (size_t i = 0; i < kRows * kCols; ++i) {
    result[i % kCols][i / kCols] = table[i / kCols][i % kCols];
  }
  return result;
}

// Polynomials are evaluated at 0, ±p, ±q and infinity. With q near 1/p the tables' entries are
// alike in size, so less is lost to rounding than with the usual 1 and 2.
constexpr float kP = 0.625f, kQ = 1.5f, kP2 = kP * kP, kQ2 = kQ * kQ;

// Bᵀ. A row is the polynomial whose roots are all the other points.
constexpr Table<6, 6> kInput = {{{kP2 * kQ2, 0, -kP2 - kQ2, 0, 1, 0},
                                 {0, -kQ2* kP, -kQ2, kP, 1, 0},
                                 {0, kQ2* kP, -kQ2, -kP, 1, 0},
                                 {0, -kP2* kQ, -kP2, kQ, 1, 0},
                                 {0, kP2* kQ, -kP2, -kQ, 1, 0},
                                 {0, kP2* kQ2, 0, -kP2 - kQ2, 0, 1}}};

// G. A row is a point's powers, over the value there of its polynomial in Bᵀ.
constexpr float kAtP = 2 * kP2 * (kP2 - kQ2), kAtQ = 2 * kQ2 * (kQ2 - kP2);
constexpr Table<6, 3> kFilter = {{{1 / (kP2 * kQ2), 0, 0},
                                  {1 / kAtP, kP / kAtP, kP2 / kAtP},
                                  {1 / kAtP, -kP / kAtP, kP2 / kAtP},
                                  {1 / kAtQ, kQ / kAtQ, kQ2 / kAtQ},
                                  {1 / kAtQ, -kQ / kAtQ, kQ2 / kAtQ},
                                  {0, 0, 1}}};

// Aᵀ. A column is a point's powers.
constexpr Table<4, 6> kOutput = {{{1, 1, 1, 1, 1, 0},
                                  {0, kP, -kP, kQ, -kQ, 0},
                                  {0, kP2, kP2, kQ2, kQ2, 0},
                                  {0, kP2* kP, -kP2* kP, kQ2* kQ, -kQ2* kQ, 1}}};

constexpr auto kInputAdjoint = Transposed(kInput);
constexpr auto kFilterAdjoint = Transposed(kFilter);
constexpr auto kOutputAdjoint = Transposed(kOutput);

// Once this is unrolled the weights are constants, and the zeros and ones among them cost nothing.
template <size_t kCount>
HWY_INLINE Vector Combine(const std::array<float, kCount>& weights, const Vector* terms) {
  const Floats d;
  Vector sum = hn::Zero(d);
  bool started = false;
#pragma GCC unroll 6
  for (size_t i = 1; i <= kCount; ++i) {
    const float weight = weights[kCount - i];
    const Vector term = terms[kCount - i];
    if (weight == 0) continue;
    if (weight == 1) {
      sum = started ? hn::Add(sum, term) : term;
    } else {
      sum = started ? hn::MulAdd(hn::Set(d, weight), term, sum) : hn::Mul(hn::Set(d, weight), term);
    }
    started = true;
  }
  return sum;
}

// to = T from Tᵀ.
template <const auto& kTable, bool kAdd = false>
HWY_NOINLINE void Sandwich(const float* const* from, float* const* to, int channels) {
  constexpr int kOut = kTable.size(), kIn = kTable[0].size();
  const Floats d;
  for (size_t channel = 0; channel < static_cast<size_t>(channels); channel += hn::Lanes(d)) {
    Vector half[kOut][kIn];
    for (int col = 0; col < kIn; ++col) {
      Vector column[kIn];
#pragma GCC unroll 6
      for (int i = 0; i < kIn; ++i) column[i] = hn::LoadU(d, from[i * kIn + col] + channel);
#pragma GCC unroll 6
      for (int row = 0; row < kOut; ++row) half[row][col] = Combine(kTable[row], column);
    }
    for (int row = 0; row < kOut; ++row) {
#pragma GCC unroll 6
      for (int col = 0; col < kOut; ++col) {
        float* target = to[row * kOut + col] + channel;
        const Vector value = Combine(kTable[col], half[row]);
        hn::StoreU(kAdd ? hn::Add(hn::LoadU(d, target), value) : value, d, target);
      }
    }
  }
}

}  // namespace

void ApplyTransform(Transform transform, const float* const* from, float* const* to, int channels) {
  switch (transform) {
    case Transform::kInput:
      return Sandwich<kInput>(from, to, channels);
    case Transform::kInputAdjoint:
      return Sandwich<kInputAdjoint, /*kAdd=*/true>(from, to, channels);
    case Transform::kFilter:
      return Sandwich<kFilter>(from, to, channels);
    case Transform::kFilterAdjoint:
      return Sandwich<kFilterAdjoint>(from, to, channels);
    case Transform::kOutput:
      return Sandwich<kOutput>(from, to, channels);
    case Transform::kOutputAdjoint:
      return Sandwich<kOutputAdjoint>(from, to, channels);
  }
}

}  // namespace paddle_mini::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddle_mini::cpu::winograd {

HWY_EXPORT(ApplyTransform);

void Apply(Transform transform, const float* const* from, float* const* to, int channels) {
  HWY_DYNAMIC_DISPATCH(ApplyTransform)(transform, from, to, channels);
}

}  // namespace paddle_mini::cpu::winograd
#endif
