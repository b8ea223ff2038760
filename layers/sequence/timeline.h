#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// Lays a packed batch out by time. The rows of a time step lie together, longest sequence first, so
// those that are still live are a prefix of the step before, and one matrix product advances them
// all. In a batch with a padded_length, every step has a row for every sequence instead, so that
// the launches do not depend on the lengths; the rows of sequences that have ended are idle.
//
// A buffer has a row for each sequence, which is its state before the first step, and then a body
// with the rows of each step.
class Timeline {
 public:
  static constexpr int kSlots = 1;  // The scratch slots below it are its own.

  // A run of a buffer's rows, and the rows that precede those in their sequences.
  struct Span {
    int first;
    int count;
    int first_before;

    MatrixView Now(MatrixView buffer) const { return buffer.Rows(first, count); }
    MatrixView Before(MatrixView buffer) const { return buffer.Rows(first_before, count); }
  };

  // Of the call's input 0.
  explicit Timeline(LayerCall& call);

  // Works out where each row goes. It lasts from Forward to Backward.
  void Arrange(bool reversed);

  int num_steps() const { return static_cast<int>(step_starts_.size()) - 2; }
  Span Step(int time) const;

  MatrixView Buffer(int slot, int cols) const;
  MatrixView Start(MatrixView buffer) const { return buffer.Rows(0, sequences_.count); }
  MatrixView Body(MatrixView buffer) const { return buffer.Rows(sequences_.count, body_rows_); }

  // Copies rows from the batch's order into a buffer, adding `bias` if there is one; and back.
  void Gather(ConstMatrixView packed, const float* bias, MatrixView buffer) const;
  void Scatter(ConstMatrixView buffer, Gradient::Target packed) const;

  // An idle row's state may grow without bound, and would then spoil the weights' gradients.
  void ClearIdleRows(MatrixView buffer) const;

  // Gives each row of `shifted` the row of `buffer` that precedes it in its sequence.
  void Shift(ConstMatrixView buffer, MatrixView shifted) const;

 private:
  LayerCall& call_;
  Sequences sequences_;
  int rows_;
  int body_rows_;
  View<int> places_;
  std::vector<int>& step_starts_;  // In a buffer: of the starting state, each step, and the end.
};

}  // namespace paddle_mini
