#pragma once

#include "math/launch.h"
#include "trainer/evaluator.h"

namespace paddle_mini {

template <class Value>
struct WeightedValueKernel {
  Value value;
  ColumnView weight;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float own = value(row, lanes);
    lanes.Once([&] {
      out(row, 0) = weight(row) * own;
      out(row, 1) = weight(row);
    });
  }
};

// A metric that is the weighted mean of one value a row.
class WeightedMean : public Evaluator {
 public:
  WeightedMean(const EvaluatorSetup& setup, Metric::Better better)
      : setup_(setup), better_(better), totals_(setup.network.device(), 2) {}

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    return {{setup_.name, sums[0] / sums[1], better_}};
  }

 protected:
  const EvaluatorSetup& setup() const { return setup_; }

  // Takes in value(row, lanes) for each row of the first input.
  template <class Value>
  void AddRows(const Workspace& workspace, const Value& value) {
    const Argument& first = workspace.output(setup_.inputs[0]);
    totals_.Add(first.rows, [&](MatrixView terms) {
      ForEachRow(setup_.network.device(), first.rows, first.value.cols + 1,
                 WeightedValueKernel<Value>{value, ColumnView(workspace, setup_.weight), terms});
    });
  }

 private:
  EvaluatorSetup setup_;
  Metric::Better better_;
  Totals totals_;
};

}  // namespace paddle_mini
