#pragma once

#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// How a batch reads a matrix that has a row for each column of this input.
ParameterShape::Reads ReadsOf(const Shape& input);

// One input of a layer times a weight matrix: x W or, for dense rows only, x Wᵀ.
class Linear {
 public:
  Linear(LayerSetup& setup, int input, int size, bool transposed = false);

  void Forward(LayerCall& call, Gradient::Target out) const;
  void Backward(LayerCall& call, ConstMatrixView dy) const;
  OnnxValue ToOnnx(OnnxCall& call) const;

 private:
  int input_;
  bool transposed_;
  ParameterId weight_;
};

}  // namespace paddle_mini
