#include "math/cpu/gemm.h"

#include <dnnl.h>

#include <algorithm>
#include <new>

#include "math/cpu/onednn_call.h"

namespace paddle_mini::cpu {
namespace {

// From this many multiplications and rows, oneDNN earns back its packing.
#ifdef __x86_64__
constexpr int64_t kLargeProduct = int64_t{1} << 25;
#else
constexpr int64_t kLargeProduct = INT64_MAX;  // Elsewhere its sgemm is plain reference code.
#endif
constexpr int kLargeRows = 32;

// Threads take whole rows of a tile, and whole vectors and cache lines, on every instruction set.
constexpr int kRowGrain = 6;
constexpr int kColGrain = 32;

void OneDnnGemm(const Product& p) {
  const OneDnnCall call;
  const dnnl_status_t status = dnnl_sgemm(
      p.transpose_a ? 'T' : 'N', p.transpose_b ? 'T' : 'N', p.c.rows, p.c.cols, p.depth(), 1,
      p.a.data, p.a.stride, p.b.data, p.b.stride, p.add ? 1 : 0, p.c.data, p.c.stride);
  if (status != dnnl_success) throw std::bad_alloc();  // Only its packing buffers can fail.
}

// One side of the result, cut into runs of whole grains.
struct Side {
  int extent;
  int grain;
  int cuts = 1;

  int grains() const { return (extent - 1) / grain + 1; }
  int Start(int64_t cut) const {
    return static_cast<int>(std::min<int64_t>(grains() * cut / cuts * grain, extent));
  }
  int Length(int cut) const { return Start(cut + 1) - Start(cut); }
  int64_t Longest() const {
    return std::min<int64_t>(int64_t{(grains() - 1) / cuts + 1} * grain, extent);
  }
};

// Chooses the grid of up to `parts` blocks whose largest block is soonest done. For each step of
// depth, a block multiplies out its area, and first fetches its rows of `a` and packs its columns
// of `b`.
void CutIntoBlocks(int parts, Side& rows, Side& cols) {
  constexpr int64_t kFetchCost = 12, kPackCost = 16;  // Of a value, in multiplications.
  int64_t least = INT64_MAX;
  Side down = rows, across = cols;
  for (across.cuts = 1; across.cuts <= std::min(parts, across.grains()); ++across.cuts) {
    down.cuts = std::min(parts / across.cuts, down.grains());
    const int64_t height = down.Longest(), width = across.Longest();
    const int64_t cost = height * width + kFetchCost * height + kPackCost * width;
    if (cost >= least) continue;
    least = cost;
    rows = down;
    cols = across;
  }
}

}  // namespace

void Gemm(const CpuDevice& device, const Product& product) {
  const MatrixView c = product.c;
  if (c.size() == 0) return;
  if (product.depth() == 0) {
    for (int row = 0; !product.add && row < c.rows; ++row) std::fill_n(c.Row(row), c.cols, 0.f);
    return;
  }
  const bool large = c.size() * product.depth() >= kLargeProduct && c.rows >= kLargeRows;
  const int64_t work = int64_t{c.rows} * std::max(c.cols, 16) * product.depth() / 8;
  const auto multiply = [large](const Product& part) {
    if (!TrySkippingGemm(part)) large ? OneDnnGemm(part) : SmallGemm(part);
  };
  const int parts = device.PartsFor(work);
  if (parts == 1) return device.ParallelFor(1, 0, [&](int, int) { multiply(product); });
  Side rows{c.rows, kRowGrain}, cols{c.cols, kColGrain};
  CutIntoBlocks(parts, rows, cols);
  device.ParallelFor(rows.cuts * cols.cuts, work, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const int down = index / cols.cuts, across = index % cols.cuts;
      multiply(ColsOf(RowsOf(product, rows.Start(down), rows.Length(down)), cols.Start(across),
                      cols.Length(across)));
    }
  });
}

}  // namespace paddle_mini::cpu
