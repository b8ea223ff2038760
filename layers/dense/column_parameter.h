#pragma once

#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// A parameter of one row, each of whose values covers a run of neighbouring columns. Nothing that
// it puts in the first kSlots scratch slots is needed after its next call.
class ColumnParameter {
 public:
  static constexpr int kSlots = 2;

  ColumnParameter() = default;
  explicit ColumnParameter(ParameterId id) : id_(id) {}

  explicit operator bool() const { return static_cast<bool>(id_); }

  // Its value for each element of a matrix of this shape.
  ConstMatrixView Spread(LayerCall& call, int rows, int cols) const;
  OnnxValue Spread(OnnxCall& call, int cols) const;

  // For a parameter that was added to a matrix, whose gradient is `dy`.
  void BackwardAsTerm(LayerCall& call, ConstMatrixView dy) const;
  // For a parameter that multiplied `x`.
  void BackwardAsFactor(LayerCall& call, ConstMatrixView x, ConstMatrixView dy) const;

 private:
  ParameterId id_;
};

}  // namespace paddle_mini
