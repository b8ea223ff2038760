#include "layers/dense/linear.h"

#include <cmath>

#include "math/sparse.h"

namespace paddle_mini {

ParameterShape::Reads ReadsOf(const Shape& input) {
  // Up to this many rows, updating a whole weight costs little more than finding the rows that a
  // batch touched.
  constexpr int kSmallTableRows = 1024;
  using Reads = ParameterShape::Reads;
  return input.form == Form::kDense      ? Reads::kAll
         : input.width > kSmallTableRows ? Reads::kFewRows
                                         : Reads::kManyRows;
}

Linear::Linear(LayerSetup& setup, int input, int size, bool transposed)
    : input_(input), transposed_(transposed) {
  const Shape& x = setup.input(input);
  // An id picks one row, so its scale should not depend on how many others there are.
  const float spread = 1 / std::sqrt(static_cast<float>(x.form == Form::kIds ? size : x.width));
  weight_ = setup.Weight(input, transposed ? ParameterShape{size, x.width, spread}
                                           : ParameterShape{x.width, size, spread, ReadsOf(x)});
}

void Linear::Forward(LayerCall& call, Gradient::Target out) const {
  const Argument& x = call.input(input_);
  const ConstMatrixView weight = call.parameter(weight_);
  if (x.form != Form::kDense) return PutProduct(call.device(), x.sparse, weight, out);
  call.device().Multiply(
      {.a = x.value, .b = weight, .c = out.view, .transpose_b = transposed_, .add = out.add});
}

void Linear::Backward(LayerCall& call, ConstMatrixView dy) const {
  const Argument& x = call.input(input_);
  if (x.form != Form::kDense) return call.AddToRows(weight_, x.sparse, dy);
  if (const auto dx = NextOrNone(call.input_gradient(input_))) {
    call.device().Multiply({.a = dy,
                            .b = call.parameter(weight_),
                            .c = dx.view,
                            .transpose_b = !transposed_,
                            .add = dx.add});
  }
  if (const auto dw = NextOrNone(call.parameter_gradient(weight_))) {
    call.device().Multiply({.a = transposed_ ? dy : x.value,
                            .b = transposed_ ? x.value : dy,
                            .c = dw.view,
                            .transpose_a = true,
                            .add = dw.add});
  }
}

OnnxValue Linear::ToOnnx(OnnxCall& call) const {
  if (transposed_)
    return call.input(input_).Op("MatMul", {call.parameter(weight_).Transpose({1, 0})});
  return call.rows(input_).Times(call.Table(input_, weight_));
}

}  // namespace paddle_mini
