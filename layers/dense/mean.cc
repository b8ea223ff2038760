#include "math/dense.h"
#include "paddle_mini/onnx_form.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

class Mean final : public Layer, public OnnxForm {
 public:
  explicit Mean(LayerSetup& setup) : count_(setup.num_inputs()) {
    const int width = setup.input(0).width;
    const std::string& activation = setup.config().active_type();
    for (int i = 0; i < count_; ++i) {
      if (setup.input(i).width != width)
        setup.RejectInput(i, "width " + std::to_string(width), "Give all its inputs one size.");
      if (activation == "sigmoid" || activation == "softmax") setup.TakeLogits(i, activation);
    }
    setup.SetOutputWidth(width);
  }

  void Forward(LayerCall& call) const override {
    for (int i = 0; i < count_; ++i)
      PutScaled(call.device(), share(), call.input(i).value, {call.output(), i > 0});
  }

  void Backward(LayerCall& call) const override {
    for (int i = 0; i < count_; ++i) {
      if (const auto dx = NextOrNone(call.input_gradient(i)))
        PutScaled(call.device(), share(), call.output_gradient(), dx);
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return SumOf(call.inputs()) * share(); }

 private:
  float share() const { return 1 / static_cast<float>(count_); }

  int count_;
};

const RegisterLayer<Mean> kMean({
    .type = "mean",
    .doc = "The mean of its inputs, as of an ensemble's members. If it has the same sigmoid or "
           "softmax as an input, it takes that input's logits.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true}},
    .example = R"pb(layers { name: "x" type: "data" size: 4 }
                    layers { name: "a" type: "fc" input: "x" size: 3 active_type: "softmax" }
                    layers { name: "b" type: "fc" input: "x" size: 3 active_type: "softmax" }
                    layers { name: "p" type: "mean" input: ["a", "b"] active_type: "softmax" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
