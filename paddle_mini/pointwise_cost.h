#pragma once

#include "math/dual.h"
#include "math/launch.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {

// One column's cost, and its derivatives for the prediction and the label.
struct CostAndSlope {
  float cost;
  float slope;
  float label_slope = 0;
};

// A formula takes two Duals and gives the cost, or takes two floats and gives the slopes too.
template <class Formula>
PM_HOST_DEVICE CostAndSlope CostAt(const Formula& formula, float prediction, float label) {
  if constexpr (std::is_same_v<decltype(formula(prediction, label)), Dual>) {
    const Dual cost = formula(Dual(prediction, 1), Dual(label));
    return {cost.value, cost.slope, formula(Dual(prediction), Dual(label, 1)).slope};
  } else {
    return formula(prediction, label);
  }
}

template <class Formula>
struct PointwiseCostKernel {
  Formula formula;
  ConstMatrixView prediction;
  ConstMatrixView label;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float sum = lanes.Sum(label.cols, [&](int col) {
      return CostAt(formula, prediction(row, col), label(row, col)).cost;
    });
    lanes.Once([&] { out(row) = sum; });
  }
};

template <class Formula>
struct PointwiseSlopeKernel {
  Formula formula;
  bool for_label;
  ConstMatrixView prediction;
  ConstMatrixView label;
  ConstMatrixView arriving;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const CostAndSlope point = CostAt(formula, prediction(row, col), label(row, col));
    out.Put(row, col, arriving(row) * (for_label ? point.label_slope : point.slope));
  }
};

// A cost that is the sum over columns of formula(prediction, label).
// A formula with options reads them in a constructor that takes a LayerSetup.
template <class Formula>
class PointwiseCost final : public Layer {
 public:
  explicit PointwiseCost(LayerSetup& setup) : formula_(Make(setup)) {}

  void Forward(LayerCall& call) const override {
    const ConstMatrixView prediction = call.input(0).value;
    ForEachLongRow(
        call.device(), prediction.rows, prediction.cols, 4 * int64_t{prediction.cols},
        PointwiseCostKernel<Formula>{formula_, prediction, call.input(1).value, call.output()});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView prediction = call.input(0).value;
    for (int input = 0; input < 2; ++input) {
      const Gradient::Target gradient = NextOrNone(call.input_gradient(input));
      if (!gradient) continue;
      ForEachElement(
          call.device(), prediction.rows, prediction.cols,
          PointwiseSlopeKernel<Formula>{formula_, input == 1, prediction, call.input(1).value,
                                        call.output_gradient(), gradient});
    }
  }

 private:
  static Formula Make([[maybe_unused]] LayerSetup& setup) {
    if constexpr (std::is_constructible_v<Formula, LayerSetup&>) {
      return Formula(setup);
    } else {
      return Formula();
    }
  }

  Formula formula_;
};

}  // namespace paddle_mini
