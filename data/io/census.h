#pragma once

#include "data/io/parts.h"
#include "data/table.h"

namespace paddle_mini {

// How much some data holds, and a hash that tells whether it has changed. The hash is of the rows
// in order: not of how they were saved, or cut into files and pieces.
struct Census {
  int64_t rows = 0;
  int64_t samples = 0;  // Queries if there are any, and otherwise rows.
  uint64_t hash = 0;
  uint64_t shift = 1;  // What appending these rows multiplies an earlier hash by.

  static Census Of(const Table& table, const CpuDevice& host);

  // `more` covers the rows that follow.
  void Merge(const Census& more);
};

}  // namespace paddle_mini
