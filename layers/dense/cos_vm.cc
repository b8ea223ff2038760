#include "layers/dense/cosines.h"
#include "math/repeats.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

// The same values as `rows` rows. Inputs, outputs and gradients have contiguous rows.
template <class T>
View<T> Reshaped(View<T> view, int rows) {
  return {view.data, rows, rows == 0 ? 0 : static_cast<int>(view.size() / rows)};
}

// The vector is copied once for each row of the matrix, which makes this a `cos` of more rows.
class CosVm final : public Layer, public OnnxForm {
 public:
  explicit CosVm(LayerSetup& setup)
      : scale_(setup.options().Number("cos_scale")),
        count_(setup.input(1).width / setup.input(0).width) {
    if (const int width = setup.input(0).width; setup.input(1).width % width != 0) {
      setup.RejectInput(1, "width a multiple of " + std::to_string(width),
                        "It holds vectors as wide as the first input, end to end.");
    }
    setup.SetOutputWidth(count_);
  }

  void Forward(LayerCall& call) const override {
    PutRepeats(call.device(), Repeat::kWholeRow, call.input(0).value, {Wide(call, kCopies), false});
    const Cosines cosines = CosinesOf(call);
    cosines.Write(call.device(), Reshaped(call.output(), cosines.a.rows));
  }

  void Backward(LayerCall& call) const override {
    const Cosines cosines = CosinesOf(call);
    const int pairs = cosines.a.rows;
    const ConstMatrixView arriving = Reshaped(call.output_gradient(), pairs);
    if (const auto dv = NextOrNone(call.input_gradient(0))) {
      const MatrixView by_copy = Wide(call, kCopyGradients);
      cosines.PutGradient(call.device(), 0, arriving, {Reshaped(by_copy, pairs), false});
      PutRepeatSums(call.device(), Repeat::kWholeRow, by_copy, dv);
    }
    if (const auto dm = NextOrNone(call.input_gradient(1)))
      cosines.PutGradient(call.device(), 1, arriving, {Reshaped(dm.view, pairs), dm.add});
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue vector = UnitRows(call.input(0)).Unsqueeze({-2});
    const OnnxValue matrix = UnitRows(call.input(1).SplitColumns({count_, call.input_width(0)}));
    return (vector * matrix).Sum(-1, /*keeps_axis=*/false) * scale_;
  }

 private:
  enum Slot { kCopies, kAngles, kCopyGradients };

  static MatrixView Wide(LayerCall& call, Slot slot) {
    return call.Scratch(slot, call.input(1).rows, call.input(1).value.cols);
  }

  Cosines CosinesOf(LayerCall& call) const {
    const int pairs = call.input(0).rows * count_;
    return {scale_, Reshaped(Wide(call, kCopies), pairs), Reshaped(call.input(1).value, pairs),
            call.Scratch<Angle>(kAngles, pairs, 1)};
  }

  float scale_;
  int count_;
};

const RegisterLayer<CosVm> kCosVm({
    .type = "cos_vm",
    .doc = "The cosines of a vector and each row of a matrix. A row of `matrix` holds `size` "
           "vectors end to end, and each output is what `cos` gives for one of them.",
    .inputs = {{"vector", InputKind::kDense}, {"matrix", InputKind::kDense}},
    .options = {{"cos_scale", OptionType::kNumber, "1", "Multiplies the cosines."}},
    .example = R"pb(layers { name: "key" type: "data" size: 5 }
                    layers { name: "memory" type: "data" size: 15 }
                    layers { name: "matches" type: "cos_vm" input: ["key", "memory"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
