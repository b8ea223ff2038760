#pragma once

#include "math/gradient.h"

// Between a narrow matrix and one whose width is a multiple of it. Each is the other's gradient.

namespace paddle_mini {

enum class Repeat {
  kEachValue,  // a a b b c c
  kWholeRow,   // a b c a b c
};

// Fills each row of `wide` with copies of that row of `narrow`, or adds them.
void PutRepeats(Device& device, Repeat repeat, ConstMatrixView narrow, Gradient::Target wide);

// Each value of `narrow` is the sum of the places in `wide` that it would be copied to.
void PutRepeatSums(Device& device, Repeat repeat, ConstMatrixView wide, Gradient::Target narrow);

}  // namespace paddle_mini
