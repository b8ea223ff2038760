#pragma once

#include "math/device.h"

// The rows that follow a padded batch's last sequence. Only the device knows where they start. Both
// functions do nothing unless `sequences` is padded.

namespace paddle_mini {

void ZeroPadding(Device& device, Sequences sequences, MatrixView rows);

// Copies the first row into them, so that later layers meet only values that a real row could have.
void RepeatIntoPadding(Device& device, Sequences sequences, MatrixView rows);

}  // namespace paddle_mini
