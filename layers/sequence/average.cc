#include "layers/sequence/group_sum.h"
#include "layers/sequence/pooling.h"

namespace paddle_mini {
namespace {

class Average final : public Pooling {
 public:
  explicit Average(LayerSetup& setup) : Pooling(setup) {
    const std::string& strategy = setup.options().Text("average_strategy");
    divisor_ = strategy == "sum"       ? Divisor::kOne
               : strategy == "average" ? Divisor::kCount
                                       : Divisor::kRoot;
  }

  void Forward(LayerCall& call) const override {
    ForEachLongRow(
        call.device(), call.output().rows, call.output().cols, WorkPerGroup(call),
        GroupSumKernel{Groups(call), divisor_, call.input(0).value, {call.output(), false}});
  }

  void Backward(LayerCall& call) const override {
    if (const auto dx = NextOrNone(call.input_gradient(0))) {
      ForEachRow(call.device(), call.output().rows, WorkPerGroup(call),
                 GroupRepeatKernel{Groups(call), divisor_, call.output_gradient(), dx});
    }
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxSteps steps = Groups(call);
    const OnnxValue sums = steps.FillPadding(call.input(0), 0).Sum(1, /*keeps_axis=*/false);
    if (divisor_ == Divisor::kOne) return sums;
    return sums *
           (divisor_ == Divisor::kRoot ? steps.Count().Op("Sqrt") : steps.Count()).InverseOrZero();
  }

 private:
  Divisor divisor_;
};

const RegisterLayer<Average> kAverage(Pooling::Spec({
    .type = "average",
    .doc = "The mean or the sum of each sequence's rows. An empty sequence gives zeros.",
    .options = {{"average_strategy",
                 OptionType::kText,
                 "average",
                 "Divides the sum of n rows by n, by 1 or by √n.",
                 {"average", "sum", "squarerootn"}}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "label" type: "data" }
                    layers { name: "pairs" type: "average" input: "steps" seq_pool_stride: 2 }
                    layers { name: "mean" type: "average" input: "pairs" active_type: "softmax" }
                    layers { name: "cost" type: "multi-class-cross-entropy" input: ["mean", "label"] })pb",
}));

}  // namespace
}  // namespace paddle_mini
