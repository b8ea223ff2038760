#include "math/row_gradient.h"

#include "math/atomic.h"
#include "math/dense.h"
#include "math/launch.h"
#include "math/sparse.h"

namespace paddle_mini {
namespace {

struct ReleaseSlot {
  RowGradient::Touched touched;
  int* slots;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int slot) const {
    if (slot < *touched.count) slots[touched.rows[slot]] = -1;
  }
};

struct ClaimSlot {
  static constexpr int kClaimed = -2;
  const int* ids;
  int* slots;
  int* count;
  int* rows;
  MatrixView values;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int entry, Lanes lanes) const {
    const int id = ids[entry];
    if (id < 0) return;
    int claimed = 0;
    lanes.Once([&] {
      if (AtomicSwapIfEqual(&slots[id], -1, kClaimed) != -1) return;
      const int slot = AtomicAdd(count, 1);
      rows[slot] = id;
      AtomicSwapIfEqual(&slots[id], kClaimed, slot);
      claimed = slot + 1;
    });
    const int slot = lanes.Sum(1, [&](int) { return claimed; }) - 1;  // Tells the other lanes.
    if (slot >= 0) lanes.For(values.cols, [&](int col) { values(slot, col) = 0; });
  }
};

// Its items may add to the same row, so it runs on one thread.
struct AddTermKernel {
  const RowGradient::Term* terms;
  int count;
  int cols;

  PM_HOST_DEVICE void operator()(int index, cpu::VectorLanes lanes) const {
    constexpr int kTermsAhead = 6;  // They come from another core's cache.
    Prefetch(terms[Min(index + kTermsAhead, count - 1)].from, cols);
    const RowGradient::Term term = terms[index];
    lanes.For(cols, [&](int col) { term.to[col] += term.from[col]; });
  }
};

}  // namespace

RowGradient::RowGradient(Device& device, int table_rows, int cols)
    : slots_(device, table_rows, 1),
      count_(device, 1, 1),
      rows_(device, 0, 1),
      values_(device, 0, cols) {
  device.FillBytes(slots_.data(), 0xff, slots_.size() * sizeof(int));
  count_.Zero();
}

void RowGradient::Clear() {
  ForEachElement(slots_.device(), 1, touched().values.rows, ReleaseSlot{touched(), slots_.data()});
  count_.Zero();
  rows_.GrowRows(0);
  values_.GrowRows(0);
}

void RowGradient::Add(SparseView sparse, ConstMatrixView dense) {
  Device& device = slots_.device();
  const auto most = static_cast<int>(
      std::min<int64_t>(slots_.rows(), int64_t{rows_.rows()} + sparse.num_entries));
  rows_.GrowRows(most);
  values_.GrowRows(most);
  // Work 0 keeps the CPU to one thread, which needs no atomics and numbers the slots in order. It
  // leaves the zeroing to the threads that will use the rows.
  const int earlier = touched().values.rows;
  const MatrixView to_zero = values_.view().Cols(0, device.is_host() ? 0 : values_.cols());
  ForEachRow(device, sparse.num_entries, 0,
             ClaimSlot{sparse.ids, slots_.data(), count_.data(), rows_.data(), to_zero});
  const MatrixView values = touched().values;
  if (device.is_host())
    PutConstant(device, 0, {values.Rows(earlier, values.rows - earlier), false});
  AddTransposedProduct(device, sparse, dense, values, slots_.data());
}

// A row falls to the first slice that touched it, counting round from one that the row's number
// picks, so that all slices get a share of the common rows. Only that slice writes to it.
RowGradient::Touched RowGradient::SumShare(std::span<RowGradient* const> all, int own) {
  const auto slices = static_cast<int>(all.size());
  const auto next = [&](int slice) { return slice + 1 == slices ? 0 : slice + 1; };
  const Touched mine = touched();
  share_.chosen.clear();
  share_.terms.clear();
  for (int slot = 0; slot < mine.values.rows; ++slot) {
    const int row = mine.rows[slot], first = row % slices;
    const auto slot_in = [&](int slice) { return all[slice]->slots_.data()[row]; };
    int slice = first;
    while (slice != own && slot_in(slice) < 0) slice = next(slice);
    if (slice != own) continue;
    share_.chosen.push_back(slot);
    for (slice = next(own); slice != first; slice = next(slice)) {
      if (slot_in(slice) < 0) continue;
      share_.terms.push_back(
          {all[slice]->values_.view().Row(slot_in(slice)), mine.values.Row(slot)});
    }
  }
  const auto num_terms = static_cast<int>(share_.terms.size());
  cpu::RunLoop(slots_.device(), num_terms, 0,
               cpu::RowLoop<AddTermKernel>{{share_.terms.data(), num_terms, mine.values.cols}});
  share_.count = static_cast<int>(share_.chosen.size());
  return {&share_.count, mine.rows, mine.values.Rows(0, share_.count), share_.chosen.data()};
}

}  // namespace paddle_mini
