#pragma once

#include "data/io/parts.h"
#include "data/table.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

// id, user_id or userId.
bool NamesAnId(const std::string& name);

// Whether a table's column is features that are numbers, and not categories. One with a few cells
// that are not numbers counts, so that those are reported and the rest are not taken for words.
bool HoldsNumbers(const std::string& name, const TextColumn& column, const CpuDevice& host);

// Whether the numbers encoder gives just each column's value, and so cannot take a missing one.
inline bool GivesPlainValues(const FittedFeed& fitted) { return fitted.knots().empty(); }

// Writes, over zeros, what the numbers encoder makes of one value of column `col`, which is NaN if
// it is missing. Returns how many values that is.
int PutNumber(const FittedFeed& fitted, int col, float value, float* out);

}  // namespace paddle_mini
