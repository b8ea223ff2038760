#include "layers/dense/column_parameter.h"
#include "math/dense.h"

namespace paddle_mini {
namespace {

class ScaleShift final : public Layer, public OnnxForm {
 public:
  explicit ScaleShift(LayerSetup& setup)
      : scale_(setup.Weight(0, {.rows = 1, .cols = 1, .initial_std = 0, .initial_mean = 1})),
        shift_(setup.Bias({.rows = 1, .cols = 1, .initial_std = 0})) {
    setup.SetOutputWidth(setup.input(0).width);
    setup.SetOutputImage(setup.input(0).image);
  }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView x = call.input(0).value;
    PutElementProduct(call.device(), x, scale_.Spread(call, x.rows, x.cols),
                      {call.output(), false});
    if (shift_)
      PutScaled(call.device(), 1, shift_.Spread(call, x.rows, x.cols), {call.output(), true});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    if (const auto dx = NextOrNone(call.input_gradient(0)))
      PutElementProduct(call.device(), dy, scale_.Spread(call, dy.rows, dy.cols), dx);
    scale_.BackwardAsFactor(call, call.input(0).value, dy);
    shift_.BackwardAsTerm(call, dy);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue scaled = call.input(0) * scale_.Spread(call, 1);
    return shift_ ? scaled + shift_.Spread(call, 1) : scaled;
  }

 private:
  ColumnParameter scale_;
  ColumnParameter shift_;
};

const RegisterLayer<ScaleShift> kScaleShift({
    .type = "scale_shift",
    .doc = "A learned scale and shift. w x + b, with one w and one b for all columns; they start "
           "at 1 and 0.",
    .inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true}},
    .has_bias = true,
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "scale_shift" input: "x" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
