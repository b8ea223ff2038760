#include "math/launch.h"
#include "paddle_mini/decoder.h"
#include "trainer/eval/evaluators/top_classes.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

// Each kernel writes a row's weighted share of right answers, and its weight.
struct Verdicts {
  ColumnView weight;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void Put(Lanes lanes, int row, float right) const {
    lanes.Once([&] {
      out(row, 0) = weight(row) * right;
      out(row, 1) = weight(row);
    });
  }
};

struct ClassKernel {
  int top_k;
  ConstMatrixView scores;
  const int* labels;
  Verdicts verdicts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const bool known = labels[row] >= 0 && labels[row] < scores.cols;
    const float own = scores(row, known ? labels[row] : 0);
    const int below =
        lanes.Sum(scores.cols, [&](int col) { return scores(row, col) < own ? 1 : 0; });
    verdicts.Put(lanes, row, known && scores.cols - below <= top_k ? 1 : 0);
  }
};

struct ListedKernel {
  TopClasses top;
  const int* labels;
  Verdicts verdicts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    verdicts.Put(lanes, row, top.PlaceOf(row, labels[row]) >= 0 ? 1 : 0);
  }
};

struct ChosenKernel {
  const int* chosen;
  const int* labels;
  Verdicts verdicts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    verdicts.Put(lanes, row, labels[row] >= 0 && chosen[row] == labels[row] ? 1 : 0);
  }
};

struct YesOrNoKernel {
  float threshold;
  ConstMatrixView scores;
  ConstMatrixView labels;
  ColumnView ids;
  Verdicts verdicts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float right = lanes.Sum(scores.cols, [&](int col) {
      return !ids.IsUnknown(row) && (scores(row, col) > threshold) == (labels(row, col) > 0.5f)
                 ? 1.f
                 : 0.f;
    });
    verdicts.Put(lanes, row, right / static_cast<float>(scores.cols));
  }
};

class Accuracy final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    const bool ids = setup.shape(1).form == Form::kIds;
    if (setup.network.As<ClassScorer>(setup.inputs[0])) return ids ? "" : "class labels";
    if (setup.network.As<Decoder>(setup.inputs[0]) || setup.shape(0).form == Form::kIds)
      return ids && setup.options.Integer("top_k") == 1 ? "" : "class labels, and top_k 1";
    if (setup.shape(0).form != Form::kDense) return "dense scores";
    if (!ids && setup.network.graph().KindOf(setup.inputs[1]) == InputKind::kClassLabel)
      return "one label per row; for several, use precision";
    if (setup.shape(0).width == 1 && ids)
      return setup.shape(1).width <= 2 ? "" : "a score for each class";
    return ids || setup.shape(0).width == setup.shape(1).width
               ? ""
               : "class labels, or labels as wide as the scores";
  }

  explicit Accuracy(const EvaluatorSetup& setup)
      : setup_(setup),
        top_k_(setup.options.Integer("top_k")),
        threshold_(setup.Threshold()),
        totals_(setup.network.device(), 2),
        room_(setup.network.device()),
        best_(setup.network.device()) {}

  void Add(Workspace& workspace) override {
    Device& device = setup_.network.device();
    const Argument& label = workspace.output(setup_.inputs[1]);
    totals_.Add(label.rows, [&](MatrixView terms) {
      const Verdicts verdicts{ColumnView(workspace, setup_.weight), terms};
      if (const int* chosen = top_k_ == 1 ? Chosen(workspace, label.rows) : nullptr)
        return ForEachRow(device, label.rows, 1, ChosenKernel{chosen, label.sparse.ids, verdicts});
      if (const auto* scorer = setup_.network.As<ClassScorer>(setup_.inputs[0])) {
        const TopClasses top = FindTopClasses(*scorer, workspace.CallFor(setup_.inputs[0]),
                                              label.rows, top_k_, best_, room_);
        return ForEachRow(device, label.rows, top.ids.cols,
                          ListedKernel{top, label.sparse.ids, verdicts});
      }
      const ConstMatrixView scores = workspace.output(setup_.inputs[0]).value;
      if (label.form == Form::kIds && scores.cols > 1) {
        return ForEachLongRow(device, scores.rows, scores.cols, scores.cols,
                              ClassKernel{top_k_, scores, label.sparse.ids, verdicts});
      }
      ForEachLongRow(
          device, scores.rows, scores.cols, scores.cols,
          YesOrNoKernel{threshold_, scores, AsDense(label, scores.cols, room_),
                        ColumnView(workspace, label.form == Form::kIds ? setup_.inputs[1] : -1),
                        verdicts});
    });
  }

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    return {{setup_.name, sums[0] / sums[1], Metric::Better::kHigher}};
  }

 private:
  // The label that the scores' layer chooses for each row, or null if it only scores them.
  const int* Chosen(Workspace& workspace, int rows) {
    const auto* decoder = setup_.network.As<Decoder>(setup_.inputs[0]);
    if (decoder == nullptr) return workspace.output(setup_.inputs[0]).sparse.ids;
    decoder->Decode(workspace.CallFor(setup_.inputs[0]), best_.Resize(rows, 1));
    return best_.data();
  }

  EvaluatorSetup setup_;
  int top_k_;
  float threshold_;
  Totals totals_;
  Matrix room_;
  Array<int> best_;
};

const RegisterEvaluator<Accuracy> kAccuracy({
    .type = "accuracy",
    .doc = "The fraction of rows whose label is among the top_k scores; a tie counts against it. "
           "With one score, or with sets of labels, the fraction of yes-or-no answers that are "
           "right; a label above 0.5 is a yes. The scores may be an hsigmoid layer, ids, or a crf, "
           "whose best tag sequence is evaluated.",
    .inputs = {"scores", "label"},
    .options = {{"top_k", OptionType::kInteger, "1", "How many of the best scores count."},
                ThresholdOption()},
    .in_training = true,
    .unnamed_top_k = 1,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
