#pragma once

#include "math/gradient.h"
#include "math/matrix.h"

namespace paddle_mini {

// The gradient of a table that a batch reads only some rows of. It holds just those rows, each
// once, so its cost follows the batch and not the table.
class RowGradient {
 public:
  // Only the device knows how many slots are in use; `values.rows` is an upper bound.
  struct Touched {
    const int* count;
    const int* rows;              // The table row in each slot.
    MatrixView values;            // A row a slot.
    const int* chosen = nullptr;  // If not null, the `count` slots that are meant.

    PM_HOST_DEVICE int Slot(int index) const { return chosen ? chosen[index] : index; }
  };

  static constexpr int kMostSlices = 64;

  // Another slice's gradient for a row that this one touched too.
  struct Common {
    const float* values;
    int own_slot;
    int slice;
  };

  RowGradient(Device& device, int table_rows, int cols);

  void Clear();

  // Adds sparseᵀ dense: for each entry, its value times its row of `dense`, to the row it names.
  void Add(SparseView sparse, ConstMatrixView dense);

  // On the CPU the bound is exact, so that threads get equal shares of the real rows.
  Touched touched() {
    const int bound = count_.device().is_host() ? *count_.data() : values_.rows();
    return {count_.data(), rows_.data(), values_.view().Rows(0, bound)};
  }

  // For the CPU, where `all` are the gradients of a batch's slices and this is all[own]. Each table
  // row is summed into one of the slices that touched it, and this returns those that fell here.
  // All of them may do this at once, each on a thread.
  Touched SumShare(std::span<RowGradient* const> all, int own);

 private:
  void FindCommonRows(std::span<RowGradient* const> all, int own);

  Array<int> slots_;  // For each table row, its slot or -1.
  Array<int> count_;
  Array<int> rows_;
  Matrix values_;
  // On a cache line of its own, as other threads read the members above while this is written.
  struct alignas(64) Share {
    std::vector<Common> common;
    size_t num_common = 0;
    std::vector<uint64_t> holders;  // For each slot, a bit for each slice that has its row.
    std::vector<int> chosen;
    int count = 0;
  } share_;
};

}  // namespace paddle_mini
