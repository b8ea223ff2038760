#pragma once

#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

template <class Formula>
struct PointValueKernel {
  Formula formula;
  ConstMatrixView x;
  MatrixView y;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    y(row, col) = formula.Value(x(row, col));
  }
};

template <class Formula>
struct PointSlopeKernel {
  Formula formula;
  ConstMatrixView x;
  ConstMatrixView dy;
  Gradient::Target dx;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    dx.Put(row, col, dy(row, col) * formula.Slope(x(row, col)));
  }
};

// A layer that maps each value on its own. The formula is made from a LayerSetup, and has Value(x),
// Slope(x) and ToOnnx(x).
template <class Formula>
class Pointwise final : public Layer, public OnnxForm {
 public:
  explicit Pointwise(LayerSetup& setup) : formula_(setup) {
    setup.SetOutputWidth(setup.input(0).width);
    setup.SetOutputImage(setup.input(0).image);
  }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    ForEachElement(call.device(), x.rows, x.cols,
                   PointValueKernel<Formula>{formula_, x, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachElement(call.device(), x.rows, x.cols,
                     PointSlopeKernel<Formula>{formula_, x, call.output_gradient(), dx});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return formula_.ToOnnx(call.input(0)); }

 private:
  Formula formula_;
};

}  // namespace paddle_mini
