#pragma once

// What an activation's author needs: a struct with `PM_HOST_DEVICE Dual operator()(Dual x) const`,
// and a RegisterActivation of it at namespace scope. With `static OnnxValue ToOnnx(OnnxValue x)`,
// it can be exported too.

#include "math/dual.h"
#include "math/launch.h"
#include "paddle_mini/onnx_form.h"
#include "paddle_mini/runtime/activation.h"

namespace paddle_mini {

// F gives y = Value(x), and dy/dx = Slope(x, y).
template <class F>
struct ActivationKernel {
  const float* bias;
  MatrixView x;
  MatrixView y;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float shifted = bias ? x(row, col) + bias[col] : x(row, col);
    x(row, col) = shifted;
    y(row, col) = F::Value(shifted);
  }
};

template <class F>
struct ActivationSlopeKernel {
  ConstMatrixView x;
  ConstMatrixView y;
  ConstMatrixView dy;
  Gradient::Target dx;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    dx.Put(row, col, dy(row, col) * F::Slope(x(row, col), y(row, col)));
  }
};

template <class F>
void ActivateElements(const Activation::ForwardCall& c) {
  ForEachElement(c.device, c.x.rows, c.x.cols, ActivationKernel<F>{c.bias, c.x, c.y});
}

template <class F>
void PutActivationSlopes(const Activation::BackwardCall& c) {
  ForEachElement(c.device, c.x.rows, c.x.cols, ActivationSlopeKernel<F>{c.x, c.y, c.dy, c.dx});
}

template <class F>
OnnxValue ActivateInOnnx(OnnxValue x, OnnxSteps /*steps*/) {
  return F::ToOnnx(x);
}

template <class F>
concept HasOnnxFormula = requires(OnnxValue x) {
  F::ToOnnx(x);
};

template <class F>
constexpr Activation ElementwiseActivation(std::string_view name, std::string_view formula,
                                           bool needs_x = false) {
  Activation activation{name, formula, needs_x, ActivateElements<F>, PutActivationSlopes<F>};
  if constexpr (HasOnnxFormula<F>) activation.to_onnx = ActivateInOnnx<F>;
  return activation;
}

template <class Formula>
struct DualActivation {
  PM_HOST_DEVICE static float Value(float x) { return Formula()(Dual(x)).value; }
  PM_HOST_DEVICE static float Slope(float x, float /*y*/) { return Formula()(Dual(x, 1)).slope; }
  static OnnxValue ToOnnx(OnnxValue x) requires HasOnnxFormula<Formula> {
    return Formula::ToOnnx(x);
  }
};

template <class Formula>
struct RegisterActivation {
  // Both have to last as long as the program does, as literals do.
  RegisterActivation(std::string_view name, std::string_view formula) {
    AddActivation(ElementwiseActivation<DualActivation<Formula>>(name, formula, /*needs_x=*/true));
  }
};

}  // namespace paddle_mini
