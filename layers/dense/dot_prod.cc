#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class DotProd final : public Layer, public OnnxForm {
 public:
  explicit DotProd(LayerSetup& setup) { setup.SetOutputWidth(1); }

  void Forward(LayerCall& call) const override {
    RowDots(call.device(), 1, call.input(0).value, call.input(1).value, call.output());
  }

  void Backward(LayerCall& call) const override {
    for (int side = 0; side < 2; ++side) {
      if (const auto gradient = NextOrNone(call.input_gradient(side))) {
        PutScaledRows(call.device(), call.output_gradient(), call.input(1 - side).value, gradient);
      }
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return (call.input(0) * call.input(1)).RowSums();
  }
};

const RegisterLayer<DotProd> kDotProd({
    .type = "dot_prod",
    .doc = "The dot product of two vectors. a·b for each row.",
    .inputs = {{"a", InputKind::kDense},
               {.name = "b", .kind = InputKind::kDense, .as_wide_as = "a"}},
    .example = R"pb(layers { name: "a" type: "data" size: 5 }
                    layers { name: "b" type: "data" size: 5 }
                    layers { name: "score" type: "dot_prod" input: ["a", "b"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
