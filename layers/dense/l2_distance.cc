#include "math/launch.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct DistanceKernel {
  ConstMatrixView a;
  ConstMatrixView b;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const double squares = lanes.Sum(a.cols, [&](int col) {
      const double gap = a(row, col) - b(row, col);  // A float's square could underflow.
      return gap * gap;
    });
    lanes.Once([&] { out(row) = static_cast<float>(sqrt(squares)); });
  }
};

struct DistanceSlopeKernel {
  ConstMatrixView own;
  ConstMatrixView other;
  ConstMatrixView distance;
  ConstMatrixView arriving;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float length = distance(row) == 0 ? 1 : distance(row);
    out.Put(row, col, arriving(row) * ((own(row, col) - other(row, col)) / length));
  }
};

class L2Distance final : public Layer, public OnnxForm {
 public:
  explicit L2Distance(LayerSetup& setup) { setup.SetOutputWidth(1); }

  void Forward(LayerCall& call) const override {
    const ConstMatrixView a = call.input(0).value;
    ForEachRow(call.device(), a.rows, 2 * int64_t{a.cols},
               DistanceKernel{a, call.input(1).value, call.output()});
  }

  void Backward(LayerCall& call) const override {
    for (int side = 0; side < 2; ++side) {
      if (const auto out = NextOrNone(call.input_gradient(side))) {
        ForEachElement(call.device(), out.view.rows, out.view.cols,
                       DistanceSlopeKernel{call.input(side).value, call.input(1 - side).value,
                                           call.output(), call.output_gradient(), out});
      }
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue difference = call.input(0) - call.input(1);
    return (difference * difference).RowSums().Op("Sqrt");
  }
};

const RegisterLayer<L2Distance> kL2Distance({
    .type = "l2_distance",
    .doc = "The distance between two vectors. ‖a - b‖ for each row, with no gradient where a = b.",
    .inputs = {{"a", InputKind::kDense},
               {.name = "b", .kind = InputKind::kDense, .as_wide_as = "a"}},
    .example = R"pb(layers { name: "a" type: "data" size: 5 }
                    layers { name: "b" type: "data" }
                    layers { name: "distance" type: "l2_distance" input: ["a", "b"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
