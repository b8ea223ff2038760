#include "layers/dense/cosines.h"
#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class Cos final : public Layer, public OnnxForm {
 public:
  explicit Cos(LayerSetup& setup) : scale_(setup.options().Number("cos_scale")) {
    setup.SetOutputWidth(1);
  }

  void Forward(LayerCall& call) const override {
    CosinesOf(call).Write(call.device(), call.output());
  }

  void Backward(LayerCall& call) const override {
    const int rows = call.input(0).rows, cols = call.input(0).value.cols;
    for (int side = 0; side < 2; ++side) {
      const Gradient::Target gradient = NextOrNone(call.input_gradient(side));
      if (!gradient) continue;
      const bool shared = call.input(side).rows != rows;
      const Gradient::Target by_row =
          shared ? Gradient::Target{call.Scratch(1, rows, cols), false} : gradient;
      CosinesOf(call).PutGradient(call.device(), side, call.output_gradient(), by_row);
      if (shared) PutColumnSums(call.device(), by_row.view, gradient);
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return (UnitRows(call.input(0)) * UnitRows(call.input(1))).RowSums() * scale_;
  }

 private:
  Cosines CosinesOf(LayerCall& call) const {
    const ConstMatrixView a = call.input(0).value, b = call.input(1).value;
    return {scale_,
            a,
            {b.data, a.rows, b.cols, b.rows == 1 ? 0 : b.stride},
            call.Scratch<Angle>(0, a.rows, 1)};
  }

  float scale_;
};

const RegisterLayer<Cos> kCos({
    .type = "cos",
    .doc = "The cosine similarity of two vectors. cos_scale a·b / (‖a‖ ‖b‖) for each row, or 0 "
           "with no gradient where either is zero. `b` may be a single row that is broadcast to "
           "all rows of `a`.",
    .inputs = {{.name = "a", .kind = InputKind::kDense},
               {.name = "b", .kind = InputKind::kDense, .as_wide_as = "a", .may_be_one_row = true}},
    .options = {{"cos_scale", OptionType::kNumber, "1", "Multiplies the cosine."}},
    .example = R"pb(layers { name: "a" type: "data" size: 5 }
                    layers { name: "b" type: "data" size: 5 }
                    layers { name: "similarity" type: "cos" input: ["a", "b"] cos_scale: 5 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
