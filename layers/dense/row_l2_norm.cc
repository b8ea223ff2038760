#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct NormKernel {
  ConstMatrixView x;
  MatrixView inverse_norms;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const double squares =
        lanes.Sum(x.cols, [&](int col) { return double{x(row, col)} * x(row, col); });
    const auto inverse = static_cast<float>(squares < 1e-74 ? 0 : 1 / sqrt(squares));
    lanes.Once([&] { inverse_norms(row) = inverse; });
    lanes.For(x.cols, [&](int col) { y(row, col) = inverse * x(row, col); });
  }
};

struct NormSlopeKernel {
  ConstMatrixView y;
  ConstMatrixView inverse_norms;
  ConstMatrixView dy;
  Gradient::Target dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float along = lanes.Sum(y.cols, [&](int col) { return y(row, col) * dy(row, col); });
    const float inverse = inverse_norms(row);
    lanes.For(y.cols,
              [&](int col) { dx.Put(row, col, inverse * (dy(row, col) - along * y(row, col))); });
  }
};

class RowL2Norm final : public Layer, public OnnxForm {
 public:
  explicit RowL2Norm(LayerSetup& setup) { setup.SetOutputWidth(setup.input(0).width); }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    ForEachLongRow(call.device(), x.rows, x.cols, 2 * int64_t{x.cols},
                   NormKernel{x, call.Scratch(0, x.rows, 1), call.output()});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView y = call.output();
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachLongRow(call.device(), y.rows, y.cols, 2 * int64_t{y.cols},
                     NormSlopeKernel{y, call.Scratch(0, y.rows, 1), call.output_gradient(), dx});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return UnitRows(call.input(0)); }
};

const RegisterLayer<RowL2Norm> kRowL2Norm({
    .type = "row_l2_norm",
    .doc = "Each row scaled to length 1. x / ‖x‖; a row of zeros stays so, with no gradient.",
    .inputs = {{"x", InputKind::kDense}},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "direction" type: "row_l2_norm" input: "x" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
