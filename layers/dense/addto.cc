#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class Addto final : public Layer, public OnnxForm {
 public:
  explicit Addto(LayerSetup& setup) : count_(setup.num_inputs()) {
    const int width = setup.input(0).width;
    for (int i = 1; i < count_; ++i) {
      if (setup.input(i).width != width)
        setup.RejectInput(i, "width " + std::to_string(width), "Give all its inputs one size.");
    }
    setup.SetOutputWidth(width);
    for (int i = count_ - 1; i >= 0; --i) {
      if (setup.input(i).image.height > 0) setup.SetOutputImage(setup.input(i).image);
    }
  }

  void Forward(LayerCall& call) const override {
    for (int i = 0; i < count_; ++i)
      PutScaled(call.device(), 1, call.input(i).value, {call.output(), i > 0});
  }

  void Backward(LayerCall& call) const override {
    for (int i = 0; i < count_; ++i) {
      if (const auto dx = NextOrNone(call.input_gradient(i)))
        PutScaled(call.device(), 1, call.output_gradient(), dx);
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return SumOf(call.inputs()); }

 private:
  int count_;
};

const RegisterLayer<Addto> kAddto({
    .type = "addto",
    .doc = "The sum of its inputs. Σ x_i + b; they all have one width.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true}},
    .has_bias = true,
    .example = R"pb(layers { name: "a" type: "data" size: 3 }
                    layers { name: "b" type: "data" size: 3 }
                    layers { name: "sum" type: "addto" input: ["a", "b", "a"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
