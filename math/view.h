#pragma once

#include <cstdint>
#include <type_traits>

#include "math/host_device.h"

namespace paddle_mini {

// A borrowed row-major block. Only code running on the device that holds it may read its values.
template <class T>
struct View {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  int stride = 0;  // Values from one row to the next; 0 repeats a single row.

  View() = default;
  PM_HOST_DEVICE View(T* data, int rows, int cols) : View(data, rows, cols, cols) {}
  PM_HOST_DEVICE View(T* data, int rows, int cols, int stride)
      : data(data), rows(rows), cols(cols), stride(stride) {}
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  PM_HOST_DEVICE View(const View<U>& other)  // NOLINT(google-explicit-constructor): adds const.
      : View(other.data, other.rows, other.cols, other.stride) {}

  PM_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  PM_HOST_DEVICE int64_t size() const { return int64_t{rows} * cols; }
  PM_HOST_DEVICE T* Row(int row) const { return data + int64_t{row} * stride; }
  PM_HOST_DEVICE T& operator()(int row, int col = 0) const { return Row(row)[col]; }
  PM_HOST_DEVICE View Rows(int first, int count) const { return {Row(first), count, cols, stride}; }
  PM_HOST_DEVICE View Cols(int first, int count) const {
    return {data + first, rows, count, stride};
  }
};

using MatrixView = View<float>;
using ConstMatrixView = View<const float>;

// Borrowed sparse rows. A list of ids is the special case of one entry a row, with value 1.
struct SparseView {
  int rows = 0;
  int cols = 0;
  int num_entries = 0;
  const int* ids = nullptr;         // The column of each entry; -1 marks one to skip.
  const float* values = nullptr;    // Null: every entry is 1.
  const int* row_starts = nullptr;  // rows + 1 offsets. Null: every row has entries_per_row.
  int entries_per_row = 1;

  PM_HOST_DEVICE int Begin(int row) const {
    return row_starts ? row_starts[row] : row * entries_per_row;
  }
  PM_HOST_DEVICE int End(int row) const { return Begin(row + 1); }
  PM_HOST_DEVICE float Value(int entry) const { return values ? values[entry] : 1.f; }
};

// Borrowed boundaries of the sequences, or ranking lists, that a batch's rows are packed from.
struct Sequences {
  const int* starts = nullptr;  // count + 1 row numbers. Null: the rows stand alone.
  int count = 0;
  // Whether the batch has rows after starts[count], in no sequence, that only round its size up.
  bool padded = false;
  int padded_length = 0;  // If not 0, a bound on the lengths that was rounded up in the same way.

  PM_HOST_DEVICE explicit operator bool() const { return starts != nullptr; }
  PM_HOST_DEVICE int Length(int sequence) const { return starts[sequence + 1] - starts[sequence]; }

  // The sequence that has this row, or `count` for a row of padding.
  PM_HOST_DEVICE int Holding(int row) const {
    int low = 0;
    for (int high = count; low < high;) {
      const int middle = (low + high) / 2;
      if (starts[middle + 1] <= row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace paddle_mini
