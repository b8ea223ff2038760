#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "data/io/arrow_abi.h"

namespace paddle_mini {

// Consecutive rows of an Arrow array. A column is read from all its chunks at once, so that it is
// the same however the rows were cut into batches.
struct ArrowChunk {
  const ArrowArray* array;
  int64_t first;  // In the array's buffers, so it includes the array's own offset.
  int64_t count;
  std::shared_ptr<const void> owner;
  std::vector<bool> null_parents = {};  // If not empty: the rows whose struct is null.

  // Null if the array itself has no nulls.
  const uint8_t* validity() const {
    return array->null_count == 0 || array->n_buffers == 0 ? nullptr : Bytes(0);
  }
  bool MayHaveNulls() const { return validity() != nullptr || !null_parents.empty(); }
  bool IsNull(int64_t row) const {
    return (validity() != nullptr && !Bit(0, row)) || (!null_parents.empty() && null_parents[row]);
  }

  const uint8_t* Bytes(int64_t buffer) const {
    return static_cast<const uint8_t*>(array->buffers[buffer]);
  }
  bool Bit(int buffer, int64_t row) const {
    return (Bytes(buffer)[(first + row) >> 3] >> ((first + row) & 7) & 1) != 0;
  }

  // From the buffer of values or offsets, which need not be aligned.
  template <class T>
  T At(int64_t row) const {
    T value;
    std::memcpy(&value, Bytes(1) + (first + row) * sizeof value, sizeof value);
    return value;
  }
};

using ArrowChunks = std::span<const ArrowChunk>;

inline int64_t CountRows(ArrowChunks chunks) {
  int64_t rows = 0;
  for (const ArrowChunk& chunk : chunks) rows += chunk.count;
  return rows;
}

// Calls visit(chunk, row in that chunk).
void ForEachCell(ArrowChunks chunks, const auto& visit) {
  for (const ArrowChunk& chunk : chunks) {
    for (int64_t row = 0; row < chunk.count; ++row) visit(chunk, row);
  }
}

}  // namespace paddle_mini
