#include "layers/sequence/pooling.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct Choice {
  Sequences groups;
  bool first;

  PM_HOST_DEVICE int Row(int group) const {
    return first ? groups.starts[group] : groups.starts[group + 1] - 1;
  }
};

struct PickKernel {
  Choice choice;
  ConstMatrixView x;
  MatrixView y;

  PM_HOST_DEVICE void operator()(int group, int col) const {
    y(group, col) = choice.groups.Length(group) > 0 ? x(choice.Row(group), col) : 0;
  }
};

struct LastStepSlopeKernel {
  Choice choice;
  ConstMatrixView dy;
  MatrixView dx;

  PM_HOST_DEVICE void operator()(int group, int col) const {
    if (choice.groups.Length(group) > 0) dx(choice.Row(group), col) += dy(group, col);
  }
};

class SeqLastIns final : public Pooling {
 public:
  explicit SeqLastIns(LayerSetup& setup)
      : Pooling(setup, /*short_window_first=*/setup.options().Flag("select_first")),
        first_(setup.options().Flag("select_first")) {}

  void Forward(LayerCall& call) const override {
    const MatrixView y = call.output();
    ForEachElement(call.device(), y.rows, y.cols,
                   PickKernel{{Groups(call), first_}, call.input(0).value, y});
  }

  void Backward(LayerCall& call) const override {
    const ConstMatrixView dy = call.output_gradient();
    if (Gradient* dx = call.input_gradient(0)) {
      ForEachElement(call.device(), dy.rows, dy.cols,
                     LastStepSlopeKernel{{Groups(call), first_}, dy, dx->Sum()});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    return first_ ? Groups(call).FirstStep(call.input(0)) : Groups(call).LastStep(call.input(0));
  }

 private:
  bool first_;
};

const RegisterLayer<SeqLastIns> kSeqLastIns(Pooling::Spec({
    .type = "seqlastins",
    .doc = "The last row of each sequence, or the first. An empty sequence gives zeros.",
    .options = {{"select_first", OptionType::kFlag, "false",
                 "Takes the first row. With seq_pool_stride, the short window then comes first."}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "firsts" type: "seqlastins" input: "steps" select_first: true seq_pool_stride: 3 }
                    layers { name: "last" type: "seqlastins" input: "firsts" })pb",
}));

}  // namespace
}  // namespace paddle_mini
