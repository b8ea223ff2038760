#include "math/launch.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

struct PairKernel {
  ColumnView a;
  ColumnView b;
  ColumnView label;
  ColumnView weight;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int pair) const {
    const bool right = Sign(a(pair) - b(pair)) * Sign(label(pair) - 0.5f) > 0;
    const float counts = label.IsUnknown(pair) || label(pair) == 0.5f ? 0 : weight(pair);
    out(pair, 0) = right ? counts : 0;
    out(pair, 1) = right ? 0 : counts;
  }
};

class PairRatio final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    return setup.IsDense(0, 1) && setup.IsDense(1, 1) && setup.IsColumn(2) ? ""
                                                                           : "inputs of width 1";
  }

  explicit PairRatio(const EvaluatorSetup& setup)
      : setup_(setup), totals_(setup.network.device(), 2) {}

  void Add(Workspace& workspace) override {
    const auto column = [&](int input) { return ColumnView(workspace, setup_.inputs[input]); };
    totals_.Add(workspace.output(setup_.inputs[0]).rows, [&](MatrixView terms) {
      ForEachElement(
          setup_.network.device(), 1, terms.rows,
          PairKernel{column(0), column(1), column(2), ColumnView(workspace, setup_.weight), terms});
    });
  }

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    return {{setup_.name, sums[0] / (sums[1] > 0 ? sums[1] : 1), Metric::Better::kHigher},
            {setup_.name + "_right", sums[0], Metric::Better::kNeither},
            {setup_.name + "_wrong", sums[1], Metric::Better::kNeither}};
  }

 private:
  EvaluatorSetup setup_;
  Totals totals_;
};

const RegisterEvaluator<PairRatio> kPairRatio({
    .type = "pair_ratio",
    .doc = "The number of correctly ordered pairs divided by the number of wrongly ordered ones, "
           "or by 1 if there are none. Both counts are reported too. Tied scores are wrong, and a "
           "label of 0.5 is left out.",
    .inputs = {"a", "b", "label"},
    .in_training = true,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
