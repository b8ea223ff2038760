#include "math/cpu/gemm.h"

#include <dnnl.h>

#include <algorithm>
#include <new>

#include "math/cpu/one_thread.h"

namespace paddle_mini::cpu {
namespace {

// From this many multiplications and rows, oneDNN earns back its packing.
constexpr int64_t kLargeProduct = int64_t{1} << 25;
constexpr int kLargeRows = 32;

// Threads take whole tiles on every instruction set.
constexpr int kRowGrain = 6;
constexpr int kColGrain = 64;

bool OneDnnGemm(const Product& p) {
  const OneThread one_thread;
  const dnnl_status_t status = dnnl_sgemm(
      p.transpose_a ? 'T' : 'N', p.transpose_b ? 'T' : 'N', p.c.rows, p.c.cols, p.depth(), 1,
      p.a.data, p.a.stride, p.b.data, p.b.stride, p.add ? 1 : 0, p.c.data, p.c.stride);
  return status == dnnl_success;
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
  // Every thread reads all of the factor that is not split, so split the larger one.
  const int col_grains = (c.cols + kColGrain - 1) / kColGrain;
  const bool shares_evenly =
      col_grains % device.threads() == 0 || col_grains > 4 * device.threads();
  const bool split_cols = c.cols > c.rows && shares_evenly;
  const int grain = split_cols ? kColGrain : kRowGrain;
  const int extent = split_cols ? c.cols : c.rows;
  const int64_t work = int64_t{c.rows} * std::max(c.cols, 16) * product.depth() / 8;
  bool failed = false;
  device.ParallelFor((extent + grain - 1) / grain, work, [&](int begin, int end) {
    const int first = begin * grain;
    const int count = std::min(end * grain, extent) - first;
    const Product part = split_cols ? ColsOf(product, first, count) : RowsOf(product, first, count);
    if (!large) return SmallGemm(part);
    if (!OneDnnGemm(part)) {
#pragma omp atomic write
      failed = true;
    }
  });
  if (failed) throw std::bad_alloc();  // With valid shapes, only its packing buffers can fail.
}

}  // namespace paddle_mini::cpu
