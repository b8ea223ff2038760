#include "layers/dense/column_parameter.h"
#include "math/launch.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

// `in` where x is above zero, and elsewhere `in` times the slope.
struct LeakKernel {
  ConstMatrixView x;
  ConstMatrixView slopes;
  ConstMatrixView in;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float slope = slopes(row, col);
    out.Put(row, col, in(row, col) * (x(row, col) > 0 ? 1 : slope));
  }
};

struct LeakSlopeKernel {
  ConstMatrixView x;
  ConstMatrixView dy;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out(row, col) = Min(x(row, col), 0.f) * dy(row, col);
  }
};

class Prelu final : public Layer, public OnnxForm {
 public:
  explicit Prelu(LayerSetup& setup) {
    const int width = setup.input(0).width, run = setup.options().Integer("partial_sum");
    if (run < 1 || width % run != 0) {
      setup.Reject("partial_sum", Cat("partial_sum is ", run, ", but needs to divide the width, ",
                                      width, ". Use 1 for one slope per column."));
    }
    setup.SetOutputWidth(width);
    setup.SetOutputImage(setup.input(0).image);
    slopes_ = ColumnParameter(
        setup.Weight(0, {.rows = 1, .cols = width / run, .initial_std = 0, .initial_mean = 0.25f}));
  }

  void Forward(LayerCall& call) const override {
    Leak(call, call.input(0).value, {call.output(), false});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    if (const auto dx = NextOrNone(call.input_gradient(0))) Leak(call, dy, dx);
    const MatrixView terms = call.Scratch(ColumnParameter::kSlots, dy.rows, dy.cols);
    ForEachElement(call.device(), dy.rows, dy.cols,
                   LeakSlopeKernel{call.input(0).value, dy, terms});
    slopes_.BackwardAsTerm(call, terms);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return call.input(0).Op("PRelu", {slopes_.Spread(call, call.output_width())});
  }

 private:
  void Leak(LayerCall& call, ConstMatrixView in, Gradient::Target out) const {
    ForEachElement(
        call.device(), in.rows, in.cols,
        LeakKernel{call.input(0).value, slopes_.Spread(call, in.rows, in.cols), in, out});
  }

  ColumnParameter slopes_;
};

const RegisterLayer<Prelu> kPrelu({
    .type = "prelu",
    .doc = "A ReLU that learns its slope below zero. x if x > 0, and else w x; w starts at 0.25.",
    .inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true}},
    .options = {{"partial_sum", OptionType::kInteger, "1",
                 "How many neighbouring columns share a slope: for an image, a plane's pixels."}},
    .example = R"pb(layers { name: "x" type: "data" size: 6 }
                    layers { name: "y" type: "prelu" input: "x" partial_sum: 3 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
