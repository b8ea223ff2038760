#include "math/launch.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

struct ErrorKernel {
  bool squared;
  ConstMatrixView predictions;
  ConstMatrixView targets;
  ColumnView label;
  ColumnView weight;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float sum = lanes.Sum(targets.cols, [&](int col) {
      const float error = Abs(predictions(row, col) - targets(row, col));
      return squared ? error * error : error;
    });
    const float counts = label.IsUnknown(row) ? 0 : weight(row);
    lanes.Once([&] {
      out(row, 0) = counts * sum / static_cast<float>(targets.cols);
      out(row, 1) = counts;
    });
  }
};

template <bool kSquared>
class MeanError final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    const int width = setup.shape(0).width;
    const bool suits = setup.shape(0).form == Form::kDense &&
                       (width == 1 ? setup.IsColumn(1) : setup.shape(1).width == width);
    return suits ? "" : "dense predictions, and targets of the same width";
  }

  explicit MeanError(const EvaluatorSetup& setup)
      : setup_(setup), totals_(setup.network.device(), 2), room_(setup.network.device()) {}

  void Add(Workspace& workspace) override {
    const ConstMatrixView predictions = workspace.output(setup_.inputs[0]).value;
    const Argument& targets = workspace.output(setup_.inputs[1]);
    const ColumnView label(workspace, targets.form == Form::kIds ? setup_.inputs[1] : -1);
    totals_.Add(predictions.rows, [&](MatrixView terms) {
      ForEachRow(room_.device(), predictions.rows, predictions.cols,
                 ErrorKernel{kSquared, predictions, AsDense(targets, predictions.cols, room_),
                             label, ColumnView(workspace, setup_.weight), terms});
    });
  }

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    const double mean = sums[0] / sums[1];
    return {{setup_.name, setup_.shape(1).unit * (kSquared ? std::sqrt(mean) : mean),
             Metric::Better::kLower}};
  }

 private:
  EvaluatorSetup setup_;
  Totals totals_;
  Matrix room_;
};

const RegisterEvaluator<MeanError<false>> kMae({
    .type = "mae",
    .doc = "The mean absolute error, over rows and columns, in the data's own units.",
    .inputs = {"prediction", "target"},
    .in_training = true,
    .independent_samples = true,
});

const RegisterEvaluator<MeanError<true>> kRmse({
    .type = "rmse",
    .doc = "The root mean squared error, over rows and columns, in the data's own units.",
    .inputs = {"prediction", "target"},
    .in_training = true,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
