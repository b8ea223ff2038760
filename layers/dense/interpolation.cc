#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct Blend {
  ConstMatrixView w;
  ConstMatrixView a;
  ConstMatrixView b;
};

struct BlendKernel {
  Blend in;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out(row, col) = in.w(row) * in.a(row, col) + (1 - in.w(row)) * in.b(row, col);
  }
};

struct BlendSlopeKernel {
  Blend in;
  ConstMatrixView dy;
  Gradient::Target dw;
  Gradient::Target da;
  Gradient::Target db;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    if (dw) {
      const float sum = lanes.Sum(
          dy.cols, [&](int col) { return dy(row, col) * (in.a(row, col) - in.b(row, col)); });
      lanes.Once([&] { dw.Put(row, 0, sum); });
    }
    const float w = in.w(row);
    if (da) lanes.For(dy.cols, [&](int col) { da.Put(row, col, w * dy(row, col)); });
    if (db) lanes.For(dy.cols, [&](int col) { db.Put(row, col, (1 - w) * dy(row, col)); });
  }
};

class Interpolation final : public Layer, public OnnxForm {
 public:
  explicit Interpolation(LayerSetup& setup) {
    setup.SetOutputWidth(setup.input(1).width);
    setup.SetOutputImage(setup.input(1).image);
  }

  void Forward(LayerCall& call) const override {
    const MatrixView out = call.output();
    ForEachElement(call.device(), out.rows, out.cols, BlendKernel{BlendOf(call), out});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    const auto next = [&](int input) { return NextOrNone(call.input_gradient(input)); };
    ForEachRow(call.device(), dy.rows, 3 * int64_t{dy.cols},
               BlendSlopeKernel{BlendOf(call), dy, next(0), next(1), next(2)});
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue w = call.input(0);
    return w * call.input(1) + (w.Scalar(1) - w) * call.input(2);
  }

 private:
  static Blend BlendOf(const LayerCall& call) {
    return {call.input(0).value, call.input(1).value, call.input(2).value};
  }
};

const RegisterLayer<Interpolation> kInterpolation({
    .type = "interpolation",
    .doc = "A blend of two vectors. w a + (1 - w) b, with one w for each row.",
    .inputs = {{.name = "w", .kind = InputKind::kDense, .width = 1},
               {"a", InputKind::kDense},
               {.name = "b", .kind = InputKind::kDense, .as_wide_as = "a"}},
    .example = R"pb(layers { name: "gate" type: "data" }
                    layers { name: "a" type: "data" size: 3 }
                    layers { name: "b" type: "data" }
                    layers { name: "y" type: "interpolation" input: ["gate", "a", "b"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
