#include "math/dense.h"
#include "math/sparse.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class PositionBias final : public Layer, public OnnxForm {
 public:
  explicit PositionBias(LayerSetup& setup) {
    if (setup.input(1).form == Form::kDense)
      setup.RejectInput(1, "ids", "Give its feed the encoder \"ids\".");
    setup.TakeLogits(0, "sigmoid");
    setup.SetOutputWidth(1);
    biases_ = setup.Weight(1, {setup.input(1).width, 1, 0, ParameterShape::Reads::kManyRows});
  }

  void Forward(LayerCall& call) const override {
    PutScaled(call.device(), 1, call.input(0).value, {call.output(), false});
    PutProduct(call.device(), call.input(1).sparse, call.parameter(biases_), {call.output(), true});
  }

  void Backward(LayerCall& call) const override {
    if (const auto dx = NextOrNone(call.input_gradient(0)))
      PutScaled(call.device(), 1, call.output_gradient(), dx);
    call.AddToRows(biases_, call.input(1).sparse, call.output_gradient());
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return call.input(0) + call.rows(1).Times(call.Table(1, biases_));
  }

 private:
  ParameterId biases_;
};

const RegisterLayer<PositionBias> kPositionBias({
    .type = "position_bias",
    .doc = "A score plus a learned bias for the position at which its row was shown. "
           "position_column adds this layer before the cost. A score from a sigmoid is taken as "
           "its logit. The biases start at 0, and an unknown position has none.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "score", .kind = InputKind::kDense, .width = 1},
               {.name = "position",
                .kind = InputKind::kFeatures,
                .has_parameter = true,
                .looks_up = true}},
    .example = R"pb(layers { name: "score" type: "data" size: 1 }
                    layers { name: "position" type: "data" size: 5 }
                    layers { name: "shown" type: "position_bias" input: ["score", "position"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
