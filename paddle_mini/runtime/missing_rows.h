#pragma once

#include "math/matrix.h"
#include "paddle_mini/argument.h"

namespace paddle_mini {

// Collects which rows lack a label, from all that they are computed from. What it launches depends
// on which inputs have flags, and never on their values.
class MissingRows {
 public:
  explicit MissingRows(Device& device) : room_(device) {}

  void Reset(int rows);
  // Adds flags for the same rows.
  void Add(RowFlags flags);
  // Adds all of each sequence in `to` whose counterpart in `from` has a flagged row. Where either
  // has no sequences, each of its rows stands for one.
  void AddSequences(RowFlags flags, Sequences from, Sequences to);

  RowFlags flags() const { return flags_; }

 private:
  int rows_ = 0;
  RowFlags flags_;  // Points to an input's flags, until a merge needs a copy.
  Array<int> room_;
};

// `in` with `value` throughout each flagged row, written to `out`, which may be `in`. With no flags
// it writes nothing and returns `in`.
ConstMatrixView ReplaceMissing(Device& device, RowFlags missing, float value, ConstMatrixView in,
                               MatrixView out);

inline void ZeroMissing(Device& device, RowFlags missing, MatrixView rows) {
  ReplaceMissing(device, missing, 0, rows, rows);
}

// For a kernel with lanes: how many of the first `count` rows have no flag.
template <class Lanes>
PM_HOST_DEVICE int CountUnflagged(Lanes lanes, RowFlags flags, int count) {
  return flags ? lanes.Sum(count, [&](int i) { return flags(i) ? 0 : 1; }) : count;
}

}  // namespace paddle_mini
