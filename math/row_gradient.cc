#include "math/row_gradient.h"

#include <bit>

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

// On a GPU the entries race for slots, and each winner zeroes its own.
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

// The CPU numbers the slots in order of entries, with no branch on whether a row is new. `rows`
// needs room for one more than it will keep.
int ClaimSlotsInOrder(std::span<const int> ids, int* slots, int* rows, int count) {
  for (const int id : ids) {
    if (id < 0) continue;
    const int is_new = slots[id] < 0;
    rows[count] = id;
    slots[id] += -is_new & (count + 1);  // From -1.
    count += is_new;
  }
  return count;
}

// Its items may add to the same row, so it runs on one thread.
struct AddCommonKernel {
  const RowGradient::Common* terms;
  int count;
  MatrixView sums;

  PM_HOST_DEVICE void operator()(int index, cpu::VectorLanes lanes) const {
    constexpr int kTermsAhead = 6;  // They come from another core's cache.
    Prefetch(terms[Min(index + kTermsAhead, count - 1)].values, sums.cols);
    const float* from = terms[index].values;
    float* to = sums.Row(terms[index].own_slot);
    lanes.For(sums.cols, [&](int col) { to[col] += from[col]; });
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
      std::min<int64_t>(slots_.rows(), int64_t{values_.rows()} + sparse.num_entries));
  rows_.GrowRows(most + 1);
  values_.GrowRows(most);
  if (device.is_host()) {
    int& count = *count_.data();
    const int earlier = count;
    count = ClaimSlotsInOrder(std::span(sparse.ids, sparse.num_entries), slots_.data(),
                              rows_.data(), count);
    PutConstant(device, 0, {values_.view().Rows(earlier, count - earlier), false});
  } else {
    LaunchOnGpu<GpuLayout::kRows>(
        device, sparse.num_entries, 0,
        ClaimSlot{sparse.ids, slots_.data(), count_.data(), rows_.data(), values_.view()});
  }
  AddTransposedProduct(device, sparse, dense, touched().values, slots_.data());
}

// It reads the others' short lists of rows, and not their slots, which would then have to travel
// between cores twice in every step. Whether slices share a row is unpredictable, so no branch
// depends on it.
void RowGradient::FindCommonRows(std::span<RowGradient* const> all, int own) {
  share_.holders.assign(touched().values.rows, uint64_t{1} << own);
  size_t found = 0;
  for (int slice = 0; slice < std::ssize(all); ++slice) {
    if (slice == own) continue;
    const Touched theirs = all[slice]->touched();
    share_.common.resize(std::max(share_.common.size(), found + theirs.values.rows));
    for (int slot = 0; slot < theirs.values.rows; ++slot) {
      const int own_slot = slots_.data()[theirs.rows[slot]];
      share_.common[found] = {theirs.values.Row(slot), own_slot, slice};
      found += own_slot >= 0;
    }
  }
  share_.num_common = found;
  for (const Common& row : std::span(share_.common).first(found))
    share_.holders[row.own_slot] |= uint64_t{1} << row.slice;
}

// A row falls to the first slice that touched it, counting round from one that the row's number
// picks, so that all slices get a share of the common rows. Only that slice writes to it.
RowGradient::Touched RowGradient::SumShare(std::span<RowGradient* const> all, int own) {
  FindCommonRows(all, own);
  const Touched mine = touched();
  const auto is_own = [&](int slot) {
    const auto first = static_cast<int>(uint64_t{mine.rows[slot] * 0x9e3779b9u} * all.size() >> 32);
    return (first + std::countr_zero(std::rotr(share_.holders[slot], first))) % kMostSlices == own;
  };
  share_.chosen.resize(mine.values.rows);
  int num_chosen = 0, num_terms = 0;
  for (int slot = 0; slot < mine.values.rows; ++slot) {
    share_.chosen[num_chosen] = slot;
    num_chosen += is_own(slot);
  }
  for (const Common row : std::span(share_.common).first(share_.num_common)) {
    share_.common[num_terms] = row;
    num_terms += is_own(row.own_slot);
  }
  cpu::RunLoop(slots_.device(), num_terms, 0,
               cpu::RowLoop<AddCommonKernel>{{share_.common.data(), num_terms, mine.values}});
  share_.count = num_chosen;
  return {&share_.count, mine.rows, mine.values.Rows(0, share_.count), share_.chosen.data()};
}

}  // namespace paddle_mini
