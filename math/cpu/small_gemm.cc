// In a small product a BLAS spends much of its time repacking both factors. Here `a` is read in
// place, one broadcast value at a time, and only a narrow panel of `b` is packed.
// bench/gemm_bench.cc measures the result against oneDNN.

#include <algorithm>

#include "math/cpu/gemm.h"

// Highway compiles what follows once for each instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/small_gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace paddle_mini::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;

// A tile of sums, one row of the panel and one broadcast value fill the vector registers.
constexpr int kLanes = hn::MaxLanes(Floats());
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;  // Those have 32 registers.
constexpr int kPanelCols = kTileVectors * kLanes;
constexpr int kPanelDepth = 256;
constexpr int kBlockRows = 64 * kTileRows;  // So much of `a` stays in L2 from panel to panel.
constexpr int kCompactValues = 4096;        // A `b` within this span stays in L1 with no packing.
// With few rows and a `b` that is not in the cache, as when one sentence goes through an encoder,
// packing would only wait for memory. So `b` is read in place, and the next panel is fetched while
// this one is multiplied. That takes 40% off such a product.
constexpr int kMostStreamedRows = 31;
constexpr int kLeastStreamedValues = 1 << 17;

struct Tile {
  const float* a;
  int64_t a_row_step;
  int64_t a_depth_step;
  const float* b;
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  int depth;
  bool add;
};

// With kFetches, it asks for half a panel's width at `ahead` from each row of `b` that it reads.
template <int kRows, int kVectors, bool kFetches = false>
HWY_NOINLINE void MultiplyTile(const Tile& tile, [[maybe_unused]] int64_t ahead = 0) {
  const Floats d;
  hn::Vec<Floats> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const float* c = tile.c + i / kVectors * tile.c_stride + i % kVectors * kLanes;
    __builtin_prefetch(c + kRows * tile.c_stride, 1);  // The next tile's.
    sums[i / kVectors][i % kVectors] = tile.add ? hn::LoadU(d, c) : hn::Zero(d);
  }
  const float* a = tile.a;
  const float* b = tile.b;
#pragma GCC unroll 2
  for (int k = 0; k < tile.depth; ++k, a += tile.a_depth_step, b += tile.b_stride) {
    hn::Vec<Floats> b_row[kVectors];
    for (int j = 0; kFetches && j < kPanelCols / 2; j += 16)
      __builtin_prefetch(b + ahead + j, 0, 2);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) b_row[v] = hn::LoadU(d, b + v * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const auto a_value = hn::Set(d, a[r * tile.a_row_step]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(a_value, b_row[v], sums[r][v]);
    }
  }
  float* const c = tile.c;
  const int64_t c_stride = tile.c_stride;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(sums[i / kVectors][i % kVectors], d,
               c + i / kVectors * c_stride + i % kVectors * kLanes);
  }
}

template <int kRows = kTileRows, int kVectors = kTileVectors>
HWY_INLINE void MultiplyTileOfSize(int rows, int vectors, const Tile& tile) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return MultiplyTileOfSize<kRows - 1, kVectors>(rows, vectors, tile);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return MultiplyTileOfSize<kRows, kVectors - 1>(rows, vectors, tile);
  }
  MultiplyTile<kRows, kVectors>(tile);
}

void Pack(ConstMatrixView from, MatrixView panel) {
  const Floats d;
  const int whole = from.cols / kLanes * kLanes;
  for (int k = 0; k < from.rows; ++k) {
    const float* source = from.Row(k);
    float* target = panel.Row(k);
    for (int j = 0; j < whole; j += kLanes) hn::Store(hn::LoadU(d, source + j), d, target + j);
    if (whole == from.cols) continue;
    hn::Store(hn::Zero(d), d, target + whole);
    for (int j = whole; j < from.cols; ++j) target[j] = source[j];
  }
}

// A tile whose last vector would reach past the edge of `c` goes through a padded copy.
void MultiplyRaggedTile(int rows, int cols, int vectors, Tile tile) {
  HWY_ALIGN float padded[kTileRows][kPanelCols];
  const MatrixView c(tile.c, rows, cols, static_cast<int>(tile.c_stride));
  if (tile.add) Pack(c, {padded[0], rows, kPanelCols});
  tile.c = padded[0];
  tile.c_stride = kPanelCols;
  MultiplyTileOfSize(rows, vectors, tile);
  for (int r = 0; r < rows; ++r) std::copy_n(padded[r], cols, c.Row(r));
}

#if HWY_TARGET != HWY_SCALAR
// Four values from every fourth row.
template <class D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* first, int64_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadQuads(half, first + hn::MaxLanes(half) * stride, stride),
                       LoadQuads(half, first, stride));
  }
}

// Transposes the rows from `row` on, a vector's worth at a time, and returns where that ends. Each
// quarter of a vector is a 4 x 4 transpose of its own, so no shuffle has to cross between them.
template <class D>
HWY_INLINE int TransposeRows(D d, ConstMatrixView from, int row, int cols, MatrixView to) {
  constexpr int kRows = hn::MaxLanes(D());
  for (; row + kRows <= from.rows; row += kRows) {
    for (int k = 0; k < cols; k += 4) {
      const auto r0 = LoadQuads(d, &from(row, k), from.stride),
                 r1 = LoadQuads(d, &from(row + 1, k), from.stride);
      const auto r2 = LoadQuads(d, &from(row + 2, k), from.stride),
                 r3 = LoadQuads(d, &from(row + 3, k), from.stride);
      const auto even_low = hn::InterleaveLower(d, r0, r2),
                 odd_low = hn::InterleaveLower(d, r1, r3);
      const auto even_high = hn::InterleaveUpper(d, r0, r2),
                 odd_high = hn::InterleaveUpper(d, r1, r3);
      hn::StoreU(hn::InterleaveLower(d, even_low, odd_low), d, &to(k, row));
      hn::StoreU(hn::InterleaveUpper(d, even_low, odd_low), d, &to(k + 1, row));
      hn::StoreU(hn::InterleaveLower(d, even_high, odd_high), d, &to(k + 2, row));
      hn::StoreU(hn::InterleaveUpper(d, even_high, odd_high), d, &to(k + 3, row));
    }
  }
  return row;
}
#endif

void PackTransposed(ConstMatrixView from, MatrixView panel) {
  int whole_rows = 0;
  int whole_cols = 0;
#if HWY_TARGET != HWY_SCALAR
  whole_cols = from.cols / 4 * 4;
  whole_rows = TransposeRows(Floats(), from, 0, whole_cols, panel);
  whole_rows = TransposeRows(hn::FixedTag<float, 4>(), from, whole_rows, whole_cols, panel);
#endif
  for (int k = 0; k < from.cols; ++k) {
    for (int j = k < whole_cols ? whole_rows : 0; j < panel.cols; ++j) {
      panel(k, j) = j < from.rows ? from(j, k) : 0;
    }
  }
}

// The columns of `c` from `col` that one panel covers.
void MultiplyPanel(const Product& p, int col, bool streams) {
  HWY_ALIGN float storage[kPanelDepth * kPanelCols];
  const int cols = std::min(kPanelCols, p.c.cols - col);
  const int vectors = (cols + kLanes - 1) / kLanes;
  const bool ragged = cols % kLanes != 0;
  const MatrixView packed(storage, p.depth(), vectors * kLanes);
  ConstMatrixView panel = packed;
  if (p.transpose_b) {
    PackTransposed(p.b.Rows(col, cols), packed);
  } else if (ragged || (!streams && p.c.rows > kTileRows && p.b.stride > kPanelCols &&
                        int64_t{p.depth()} * p.b.stride > kCompactValues)) {
    Pack(p.b.Cols(col, cols), packed);
  } else {
    panel = p.b.Cols(col, cols);  // Read only once, or compact already.
  }
  for (int row = 0; row < p.c.rows; row += kTileRows) {
    const Tile tile{.a = p.transpose_a ? &p.a(0, row) : &p.a(row, 0),
                    .a_row_step = p.transpose_a ? 1 : p.a.stride,
                    .a_depth_step = p.transpose_a ? p.a.stride : 1,
                    .b = panel.data,
                    .b_stride = panel.stride,
                    .c = &p.c(row, col),
                    .c_stride = p.c.stride,
                    .depth = p.depth(),
                    .add = p.add};
    const int rows = std::min(kTileRows, p.c.rows - row);
    if (ragged) {
      MultiplyRaggedTile(rows, cols, vectors, tile);
    } else if (streams && row <= kTileRows && rows == kTileRows && cols == kPanelCols) {
      const int64_t next = col + cols < p.c.cols ? cols : int64_t{p.depth()} * p.b.stride - col;
      MultiplyTile<kTileRows, kTileVectors, true>(tile, next + (row == 0 ? 0 : kPanelCols / 2));
    } else {
      MultiplyTileOfSize(rows, vectors, tile);
    }
  }
}

}  // namespace

void MultiplySmall(const Product& p) {
  const bool streams = !p.transpose_b && p.c.rows > kTileRows && p.c.rows <= kMostStreamedRows &&
                       int64_t{p.depth()} * p.b.stride >= kLeastStreamedValues;
  const int most_depth = streams ? kPanelDepth / 2 : kPanelDepth;
  const int depth_blocks = (p.depth() + most_depth - 1) / most_depth;
  const int depth_step = (p.depth() + depth_blocks - 1) / depth_blocks;
  for (int row = 0; row < p.c.rows; row += kBlockRows) {
    const Product rows = RowsOf(p, row, std::min(kBlockRows, p.c.rows - row));
    for (int k = 0; k < p.depth(); k += depth_step) {
      const Product block = DepthOf(rows, k, std::min(depth_step, p.depth() - k));
      for (int col = 0; col < p.c.cols; col += kPanelCols) MultiplyPanel(block, col, streams);
    }
  }
}

}  // namespace paddle_mini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddle_mini::cpu {

HWY_EXPORT(MultiplySmall);
HWY_EXPORT(PackTransposed);

void SmallGemm(const Product& product) { HWY_DYNAMIC_DISPATCH(MultiplySmall)(product); }

void Transpose(ConstMatrixView from, MatrixView to) {
  HWY_DYNAMIC_DISPATCH(PackTransposed)(from, to);
}

}  // namespace paddle_mini::cpu
#endif
