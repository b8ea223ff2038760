// Pixels, one-hot columns and the outputs of a ReLU are often half zeros. This product skips the
// zeros of `a`. It takes one row at a time, and keeps a wide run of that row's sums in registers,
// so each value that is not zero costs what it does in a dense tile.

#include <algorithm>
#include <bit>

#include "math/cpu/gemm.h"

// Highway compiles what follows once for each instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/skipping_gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace paddle_mini::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;

constexpr int kLanes = hn::MaxLanes(Floats());
constexpr int kRunVectors = 8;
constexpr int kRunCols = kRunVectors * kLanes;
// Every multiplication loads from the panel, so it has to stay within a 32 KiB L1 cache.
constexpr int kRunDepth = kLanes == 16 ? 48 : 64;
constexpr int kRunRows = 192;

// A bit for each value that is not zero. A NaN is not.
HWY_INLINE uint64_t NonZeros(const float* values, int count) {
  const Floats d;
  uint64_t bits = 0;
  int k = 0;
  for (; k + kLanes <= count; k += kLanes) {
    uint64_t zeros = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + k), hn::Zero(d)),
                      reinterpret_cast<uint8_t*>(&zeros));
    bits |= (zeros ^ ((1u << kLanes) - 1)) << k;
  }
  for (; k < count; ++k) bits |= uint64_t{values[k] != 0} << k;
  return bits;
}

HWY_NOINLINE void MultiplyRuns(ConstMatrixView a, const uint64_t* non_zeros, const float* panel,
                               MatrixView c, bool add) {
  const Floats d;
  for (int row = 0; row < c.rows; ++row) {
    float* out = c.Row(row);
    const float* values = a.Row(row);
    hn::Vec<Floats> sums[kRunVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kRunVectors; ++v) {
      if (v * kLanes % 16 == 0) __builtin_prefetch(out + c.stride + v * kLanes, 1);
      sums[v] = add ? hn::LoadU(d, out + v * kLanes) : hn::Zero(d);
    }
    for (uint64_t left = non_zeros[row]; left != 0; left &= left - 1) {
      const size_t k = std::countr_zero(left);
      const auto value = hn::Set(d, values[k]);
      const float* b = panel + k * kRunCols;
#pragma GCC unroll 8
      for (int v = 0; v < kRunVectors; ++v)
        sums[v] = hn::MulAdd(value, hn::Load(d, b + v * kLanes), sums[v]);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kRunVectors; ++v) hn::StoreU(sums[v], d, out + v * kLanes);
  }
}

void PackRuns(ConstMatrixView from, float* panel) {
  const Floats d;
  for (int k = 0; k < from.rows; ++k) {
    for (int j = 0; j < kRunCols; j += kLanes)
      hn::Store(hn::LoadU(d, &from(k, j)), d, panel + k * kRunCols + j);
  }
}

// For up to kRunRows rows and kRunDepth of depth.
void MultiplyBlockOfRuns(const Product& p) {
  HWY_ALIGN float panel[kRunDepth * kRunCols];
  HWY_ALIGN float turned[kRunRows * kRunDepth];
  uint64_t non_zeros[kRunRows];
  ConstMatrixView a = p.a;
  if (p.transpose_a) {
    const MatrixView rows(turned, p.c.rows, p.depth());
    Transpose(p.a, rows);
    a = rows;
  }
  for (int row = 0; row < a.rows; ++row) non_zeros[row] = NonZeros(a.Row(row), a.cols);
  for (int col = 0; col < p.c.cols; col += kRunCols) {
    const Product part = ColsOf(p, col, kRunCols);
    p.transpose_b ? Transpose(part.b, {panel, p.depth(), kRunCols}) : PackRuns(part.b, panel);
    MultiplyRuns(a, non_zeros, panel, part.c, p.add);
  }
}

// It goes by a few rows, spread evenly.
bool HasManyZeros(ConstMatrixView a) {
  constexpr int kSampledRows = 8, kSampledCols = 1024;
  constexpr double kMostDensity = 0.6;  // The dense tile is as quick at about 0.75.
  const int rows = std::min(a.rows, kSampledRows), cols = std::min(a.cols, kSampledCols);
  int found = 0;
  for (int i = 0; i < rows; ++i) {
    const float* values =
        a.Row(static_cast<int>(int64_t{a.rows} * i / rows)) + (a.cols - cols) * int64_t{i} / rows;
    for (int k = 0; k < cols; k += 64)
      found += std::popcount(NonZeros(values + k, std::min(64, cols - k)));
  }
  return found <= kMostDensity * rows * cols;
}

}  // namespace

bool MultiplySkipping(const Product& product) {
  constexpr int kLeastRows = 32, kLeastDepth = 16;  // Fewer do not repay the packing.
  const int cols = product.c.cols / kRunCols * kRunCols;
  if (cols == 0 || product.c.rows < kLeastRows || product.depth() < kLeastDepth ||
      !HasManyZeros(product.a))
    return false;
  const Product p = ColsOf(product, 0, cols);
  const int blocks = (p.depth() + kRunDepth - 1) / kRunDepth;
  const int step = std::min((p.depth() / blocks + 15) / 16 * 16, kRunDepth);
  for (int row = 0; row < p.c.rows; row += kRunRows) {
    const Product rows = RowsOf(p, row, std::min(kRunRows, p.c.rows - row));
    for (int k = 0; k < p.depth(); k += step)
      MultiplyBlockOfRuns(DepthOf(rows, k, std::min(step, p.depth() - k)));
  }
  if (cols < product.c.cols) SmallGemm(ColsOf(product, cols, product.c.cols - cols));
  return true;
}

}  // namespace paddle_mini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddle_mini::cpu {

HWY_EXPORT(MultiplySkipping);

bool TrySkippingGemm(const Product& product) {
  return HWY_DYNAMIC_DISPATCH(MultiplySkipping)(product);
}

}  // namespace paddle_mini::cpu
#endif
