#pragma once

#include "math/gradient.h"

namespace paddle_mini {

// Kept from the forward pass. Squares of tiny floats underflow, so these are doubles.
struct Angle {
  double cosine;
  double inverse_norms[2];  // Both 0 if either vector is zero.
};

// `scale` times the cosine of each row of `a` and the same row of `b`.
struct Cosines {
  float scale;
  ConstMatrixView a;
  ConstMatrixView b;
  View<Angle> angles;  // One a row.

  void Write(Device& device, MatrixView out) const;
  // For `a` (side 0) or `b`, after Write.
  void PutGradient(Device& device, int side, ConstMatrixView arriving, Gradient::Target out) const;
};

}  // namespace paddle_mini
