#include "trainer/eval/evaluators/class_counts.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

// A block of columns for each of the three counts.
struct CountKernel {
  bool ties_are_wrong;
  float threshold;
  ConstMatrixView scores;
  const int* ids;  // One label a row, or else null.
  ConstMatrixView labels;
  ColumnView weight;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE int Best(int row, Lanes lanes) const {
    const float top = lanes.Max(scores.cols, [&](int col) { return scores(row, col); });
    const float earliest = lanes.Max(scores.cols, [&](int col) {
      const int place = ties_are_wrong && col == ids[row] ? scores.cols + col : col;
      return scores(row, col) < top ? -kInfinity : static_cast<float>(-place);
    });
    return static_cast<int>(-earliest) % scores.cols;
  }

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = scores.cols, best = ids ? Best(row, lanes) : 0;
    lanes.For(count, [&](int col) {
      const bool says_yes = ids ? col == best : scores(row, col) > threshold;
      const bool is_yes = ids ? col == ids[row] : labels(row, col) > 0.5f;
      out(row, col) = says_yes && is_yes ? weight(row) : 0;
      out(row, count + col) = says_yes && !is_yes ? weight(row) : 0;
      out(row, 2 * count + col) = !says_yes && is_yes ? weight(row) : 0;
    });
  }
};

}  // namespace

std::string UnmetClassScores(const EvaluatorSetup& setup) {
  if (!setup.IsScores(0)) return "dense scores";
  const int classes = setup.shape(0).width, labels = setup.shape(1).width;
  const bool suits =
      setup.shape(1).form == Form::kIds ? labels <= std::max(classes, 2) : labels == classes;
  return suits ? "" : "a score for each class";
}

ClassCounts::ClassCounts(const EvaluatorSetup& setup, float threshold, Tie tie)
    : setup_(setup),
      threshold_(threshold),
      tie_(tie),
      classes_(setup.shape(0).width),
      totals_(setup.network.device(), 3 * classes_),
      room_(setup.network.device()) {}

void ClassCounts::Add(Workspace& workspace) {
  const ConstMatrixView scores = workspace.output(setup_.inputs[0]).value;
  const Argument& label = workspace.output(setup_.inputs[1]);
  const bool picks_one = label.form == Form::kIds && classes_ > 1;
  totals_.Add(scores.rows, [&](MatrixView terms) {
    ForEachRow(room_.device(), scores.rows, 4 * int64_t{classes_},
               CountKernel{tie_ == Tie::kWrongClass, threshold_, scores,
                           picks_one ? label.sparse.ids : nullptr,
                           picks_one ? ConstMatrixView() : AsDense(label, classes_, room_),
                           ColumnView(workspace, setup_.weight), terms});
  });
}

Metrics ClassCounts::Finish() {
  const std::vector<double> sums = totals_.Take();
  std::vector<Counts> classes(classes_);
  Counts all;
  for (int c = 0; c < classes_; ++c) {
    classes[c] = {sums[c], sums[classes_ + c], sums[2 * classes_ + c]};
    all.hits += classes[c].hits;
    all.false_alarms += classes[c].false_alarms;
    all.misses += classes[c].misses;
  }
  return Measure(classes, all);
}

}  // namespace paddle_mini
