#pragma once

#include "math/convolution.h"

// The max of each 2 x 2 window of a convolution's output, taken while that is still in the cache.
// The output has a row for each pixel, so vectors run along the filters however small the image is.

namespace paddle_mini::cpu {

struct Halving {
  const ConvolutionShape& shape;
  MatrixView by_pixel;
  View<Convolution::Winners> winners;  // A row for each image.
  float* room;                         // For one halved image.
};

// Overwrites `winners`, and `out`, which is laid out as any image is. `bias` may be null.
void PutHalved(const Halving& halving, const float* bias, MatrixView out);

// Overwrites `by_pixel` with its gradient, and adds to `bias_sums` unless that is null.
void PutUnhalved(const Halving& halving, float* bias_sums, ConstMatrixView out_gradient);

}  // namespace paddle_mini::cpu
