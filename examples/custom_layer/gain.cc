// A layer with a parameter and kernels of its own: each column times a learned gain.

#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/layer.h"
#include "paddle_mini/onnx_form.h"

using namespace paddle_mini;

namespace {

struct ApplyGain {
  ConstMatrixView in;
  const float* gains;
  Gradient::Target out;  // Put overwrites it or adds to it, as it needs.

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out.Put(row, col, gains[col] * in(row, col));
  }
};

class Gain final : public Layer, public OnnxForm {
 public:
  explicit Gain(LayerSetup& setup) {
    const int width = setup.input(0).width;
    setup.SetOutputWidth(width);
    gains_ = setup.Weight(0, {.rows = 1, .cols = width, .initial_std = 0, .initial_mean = 1});
  }

  void Forward(LayerCall& call) const override {
    Apply(call, call.input(0).value, {call.output(), /*add=*/false});
  }

  // A gradient is null where nothing needs it.
  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    if (Gradient* dx = call.input_gradient(0)) Apply(call, dy, dx->Next());
    if (Gradient* gains = call.parameter_gradient(gains_)) {
      const MatrixView products = call.Scratch(0, dy.rows, dy.cols);
      PutElementProduct(call.device(), dy, call.input(0).value, {products, /*add=*/false});
      PutColumnSums(call.device(), products, gains->Next());
    }
  }

  // This and the base OnnxForm are needed only for export --format=onnx.
  OnnxValue ToOnnx(OnnxCall& call) const override { return call.input(0) * call.parameter(gains_); }

 private:
  void Apply(LayerCall& call, ConstMatrixView in, Gradient::Target out) const {
    ForEachElement(call.device(), in.rows, in.cols,
                   ApplyGain{in, call.parameter(gains_).data, out});
  }

  ParameterId gains_;
};

const RegisterLayer<Gain> kGain({
    .type = "gain",
    .doc = "Each column times a gain of its own, which starts at 1.",
    .role = LayerSpec::Role::kActivated,  // It then takes active_type and drop_rate.
    .inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true}},
    .example = R"(layers { name: "x" type: "data" size: 3 }
                  layers { name: "y" type: "gain" input: "x" })",
});

}  // namespace
