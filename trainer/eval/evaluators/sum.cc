#include "trainer/eval/evaluators/weighted_mean.h"

namespace paddle_mini {
namespace {

struct RowTotal {
  ColumnView in;

  template <class Lanes>
  PM_HOST_DEVICE float operator()(int row, Lanes lanes) const {
    if (!in.values) return in(row);
    return lanes.Sum(in.values.cols, [&](int col) { return in.values(row, col); });
  }
};

class Sum final : public WeightedMean {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    return setup.shape(0).form != Form::kSparse ? "" : "dense values or ids";
  }

  explicit Sum(const EvaluatorSetup& setup) : WeightedMean(setup, Metric::Better::kNeither) {}

  void Add(Workspace& workspace) override {
    AddRows(workspace, RowTotal{ColumnView(workspace, setup().inputs[0])});
  }
};

const RegisterEvaluator<Sum> kSum({
    .type = "sum",
    .doc = "Legacy PaddlePaddle's sum of a row's values, or its id, averaged over the rows. It is "
           "only reported: it never picks the best pass.",
    .inputs = {"values"},
    .in_training = true,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
