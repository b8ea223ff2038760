#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class Scaling final : public Layer, public OnnxForm {
 public:
  explicit Scaling(LayerSetup& setup) {
    setup.SetOutputWidth(setup.input(1).width);
    setup.SetOutputImage(setup.input(1).image);
  }

  void Forward(LayerCall& call) const override {
    PutScaledRows(call.device(), call.input(0).value, call.input(1).value, {call.output(), false});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    if (const auto dw = NextOrNone(call.input_gradient(0))) {
      const MatrixView dots = call.Scratch(0, dy.rows, 1);
      RowDots(call.device(), 1, dy, call.input(1).value, dots);
      PutScaled(call.device(), 1, dots, dw);
    }
    if (const auto dx = NextOrNone(call.input_gradient(1)))
      PutScaledRows(call.device(), call.input(0).value, dy, dx);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return call.input(0) * call.input(1); }
};

const RegisterLayer<Scaling> kScaling({
    .type = "scaling",
    .doc = "Each row multiplied by its own scalar. w x.",
    .inputs = {{.name = "w", .kind = InputKind::kDense, .width = 1}, {"x", InputKind::kDense}},
    .example = R"pb(layers { name: "gate" type: "data" }
                    layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "scaling" input: ["gate", "x"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
