#include "math/dense.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class Concat final : public Layer, public OnnxForm {
 public:
  explicit Concat(LayerSetup& setup) : count_(setup.num_inputs()) {
    int64_t width = 0;
    ImageSize image = setup.input(0).image;  // Planes of one size stack as channels.
    for (int i = 0; i < count_; ++i) {
      const Shape& x = setup.input(i);
      width += x.width;
      if (x.image.height != image.height || x.image.width != image.width) image = {};
    }
    setup.SetOutputImage(image);
    if (width > 1 << 30)
      setup.Reject("input", "its inputs are wider than 2^30 together. Use smaller sizes.");
    setup.SetOutputWidth(static_cast<int>(width));
  }

  void Forward(LayerCall& call) const override {
    for (int i = 0, first = 0; i < count_; first += call.input(i++).value.cols) {
      const ConstMatrixView x = call.input(i).value;
      PutScaled(call.device(), 1, x, {call.output().Cols(first, x.cols), false});
    }
  }

  void Backward(LayerCall& call) const override {
    for (int i = 0, first = 0; i < count_; first += call.input(i++).value.cols) {
      if (const auto dx = NextOrNone(call.input_gradient(i))) {
        PutScaled(call.device(), 1, call.output_gradient().Cols(first, dx.view.cols), dx);
      }
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override { return SideBySide(call.inputs()); }

 private:
  int count_;
};

const RegisterLayer<Concat> kConcat({
    .type = "concat",
    .doc = "The concatenation of its inputs.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kDense, .repeated = true}},
    .example = R"pb(layers { name: "a" type: "data" size: 3 }
                    layers { name: "b" type: "data" size: 2 }
                    layers { name: "both" type: "concat" input: ["a", "b"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
