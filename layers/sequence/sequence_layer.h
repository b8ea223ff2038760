#pragma once

#include "paddle_mini/base/error.h"
#include "paddle_mini/regrouper.h"

// What the layers that work on whole sequences share.

namespace paddle_mini {

// Makes an activated layer skip its bias, and rejects an activation or dropout for this `reason`.
void KeepOutputAsItIs(LayerSetup& setup, std::string_view reason);

// Roughly how many values a kernel touches for each sequence, if it touches `per_row` for a row.
inline int64_t WorkPerSequence(const Argument& rows, int64_t per_row) {
  return per_row * rows.rows / (rows.sequences.count > 0 ? rows.sequences.count : 1);
}

}  // namespace paddle_mini
