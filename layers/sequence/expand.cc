#include "layers/sequence/group_sum.h"
#include "layers/sequence/sequence_layer.h"
#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class Expand final : public Layer, public Regrouper, public OnnxForm {
 public:
  explicit Expand(LayerSetup& setup) {
    setup.SetOutputWidth(setup.input(0).width);
    bias_ = setup.Bias({.rows = 1, .cols = setup.input(0).width, .initial_std = 0});
  }

  Output OutputRows(LayerCall& call) const override {
    const Argument& steps = call.input(1);
    return {steps.rows, steps.sequences, steps.host_starts};
  }

  void Forward(LayerCall& call) const override {
    const Argument& steps = call.input(1);
    const MatrixView y = call.output();
    ForEachRow(call.device(), steps.sequences.count, WorkPerSequence(steps, y.cols),
               GroupRepeatKernel{steps.sequences, Divisor::kOne, call.input(0).value, {y, false}});
    if (bias_)
      PutScaled(call.device(), 1, {call.parameter(bias_).data, y.rows, y.cols, 0}, {y, true});
  }

  void Backward(LayerCall& call) const override {
    const Argument& steps = call.input(1);
    const ConstMatrixView dy = call.output_gradient();
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachLongRow(call.device(), steps.sequences.count, dy.cols, WorkPerSequence(steps, dy.cols),
                     GroupSumKernel{steps.sequences, Divisor::kOne, dy, dx});
    }
    if (Gradient* bias = call.parameter_gradient(bias_))
      PutColumnSums(call.device(), dy, bias->Next());
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue rows = call.steps().FillPadding(call.input(0).Unsqueeze({1}), 0);
    return bias_ ? rows + call.parameter(bias_) : rows;
  }

 private:
  ParameterId bias_;
};

const RegisterLayer<Expand> kExpand({
    .type = "expand",
    .doc = "Repeats a row over each step of a sequence. Row i of the values, plus the bias, fills "
           "sequence i of the template, of which only the lengths are read.",
    .inputs = {{"values", InputKind::kDense},
               {.name = "template", .kind = InputKind::kFeatures, .sequence = true}},
    .has_bias = true,
    .example = R"pb(layers { name: "topic" type: "data" size: 3 }
                    layers { name: "steps" type: "data" size: 2 }
                    layers { name: "topics" type: "expand" input: ["topic", "steps"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
