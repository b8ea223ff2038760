#include "layers/sequence/pooling.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct MaxKernel {
  Sequences groups;
  bool outputs_index;
  ConstMatrixView x;
  View<int> winners;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const int first = groups.starts[group];
    lanes.For(y.cols, [&](int col) {
      y(group, col) = 0;
      winners(group, col) = -1;
    });
    for (int row = first; row < groups.starts[group + 1]; ++row) {
      lanes.For(y.cols, [&](int col) {
        const float value = x(row, col), best = y(group, col);
        const int winner = winners(group, col);
        const bool wins = row == first || value > best || value != value;  // A NaN stays visible.
        y(group, col) = wins ? value : best;
        winners(group, col) = wins ? row : winner;
      });
    }
    if (outputs_index)
      lanes.For(y.cols, [&](int col) { y(group, col) = static_cast<float>(winners(group, col)); });
  }
};

struct MaxSlopeKernel {
  Sequences groups;
  View<const int> winners;
  ConstMatrixView dy;
  Gradient::Target dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    for (int row = groups.starts[group]; row < groups.starts[group + 1]; ++row) {
      lanes.For(dy.cols, [&](int col) {
        const float arriving = dy(group, col);
        dx.Put(row, col, winners(group, col) == row ? arriving : 0);
      });
    }
  }
};

class MaxPooling final : public Pooling {
 public:
  explicit MaxPooling(LayerSetup& setup)
      : Pooling(setup), outputs_index_(setup.options().Flag("output_max_index")) {
    if (outputs_index_) KeepOutputAsItIs(setup, "with output_max_index it outputs row numbers");
  }

  void Forward(LayerCall& call) const override {
    ForEachRow(
        call.device(), call.output().rows, WorkPerGroup(call),
        MaxKernel{Groups(call), outputs_index_, call.input(0).value, Winners(call), call.output()});
  }

  void Backward(LayerCall& call) const override {
    if (outputs_index_) return;
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachRow(call.device(), call.output().rows, WorkPerGroup(call),
                 MaxSlopeKernel{Groups(call), Winners(call), call.output_gradient(), dx});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    if (outputs_index_) call.Reject("output_max_index");
    const OnnxSteps steps = Groups(call);
    const OnnxValue largest = steps.FillPadding(call.input(0), -kInfinity)
                                  .Op("ReduceMax", {}, {{"axes", OnnxDims{1}}, {"keepdims", 0}});
    return steps.Count().IsAbove(0).Where(largest, 0);
  }

 private:
  static View<int> Winners(LayerCall& call) {
    return call.Scratch<int>(kFreeSlot, call.output().rows, call.output().cols);
  }

  bool outputs_index_;
};

const RegisterLayer<MaxPooling> kMax(Pooling::Spec({
    .type = "max",
    .doc = "The largest value of each column in each sequence. The earliest step wins a tie, and "
           "takes the gradient. An empty sequence gives zeros.",
    .options = {{"output_max_index", OptionType::kFlag, "false",
                 "Outputs the winner's row number in the batch, or -1 if there is none, with no "
                 "bias, activation or gradient."}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "peak" type: "max" input: "steps" })pb",
}));

}  // namespace
}  // namespace paddle_mini
