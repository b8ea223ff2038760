#pragma once

#include <algorithm>
#include <cmath>

#include "data/typed_columns.h"

namespace paddle_mini {

// The column of sample weights. Its name is empty if there is none.
struct Weighing {
  std::string column;
  // A row is context for the others of its sequence, so it can go only along with all of them.
  bool keeps_sequences_whole = false;
};

// Removes the rows of weight 0, and returns how many there were.
int DropWeightless(const Weighing& weighing, Table& table);

// Adds a note about so many of those.
void NoteWeightless(const std::string& path, int64_t count, Notes& notes);

[[noreturn]] void RejectAllWeightless(const std::string& path);

// Each row's weight, or nothing if `column` has no name. A bad one is 1 here, for encoding to
// report.
std::vector<double> ReadWeights(const Table& table, const ColumnSchema& column);

// How many times a row of this weight counts wherever rows are counted, as for min_count.
inline int64_t RepeatsOf(double weight) { return std::llround(std::clamp(weight, 1.0, 1e9)); }

}  // namespace paddle_mini
