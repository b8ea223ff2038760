#pragma once

#include "math/device.h"
#include "math/random.h"
#include "math/scalar.h"

namespace paddle_mini {

// Multi-head scaled dot-product attention within each of a batch's packed sequences (Vaswani et
// al., 2017). Only one number is kept for each row and head, and the backward pass computes the
// weights again from it, so memory is linear in the length (Rabe and Staats, 2021).
struct Attention {
  Sequences sequences;
  int heads;
  bool causal;  // A row attends only to itself and to earlier rows.
  ConstMatrixView query;
  ConstMatrixView key;
  ConstMatrixView value;
  MatrixView out;
  MatrixView log_sums;  // For each row and head, the log of its softmax's denominator.

  // Inverted dropout of the attention weights.
  float drop_rate = 0;
  const uint64_t* random_key = nullptr;
  uint64_t stream = 0;
  RowNumbers numbers = {};

  PM_HOST_DEVICE int head_width() const { return query.cols / heads; }
  PM_HOST_DEVICE float scale() const { return 1 / Sqrt(static_cast<float>(head_width())); }

  PM_HOST_DEVICE uint64_t DropKey(int row, int head) const {
    return drop_rate > 0 ? SubKey(SubKey(SubKey(*random_key, stream), numbers(row)), head) : 0;
  }

  // What multiplies the weight that a row gives to the `step`th of its sequence.
  PM_HOST_DEVICE float Kept(uint64_t drop_key, int step) const {
    return UniformAt(drop_key, step) < drop_rate ? 0 : 1 / (1 - drop_rate);
  }
};

// Each gradient is added to. They may be the same memory.
struct AttentionGradients {
  ConstMatrixView arriving;
  MatrixView query;
  MatrixView key;
  MatrixView value;
};

// Overwrites `out` and `log_sums`, except in rows of padding.
void Attend(Device& device, const Attention& attention);
void AddAttentionGradients(Device& device, const Attention& attention,
                           const AttentionGradients& gradients);

namespace cpu {

void Attend(Device& device, const Attention& attention);
void AddAttentionGradients(Device& device, const Attention& attention,
                           const AttentionGradients& gradients);

}  // namespace cpu
}  // namespace paddle_mini
