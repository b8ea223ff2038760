#include <cmath>

#include "trainer/eval/evaluators/class_counts.h"
#include "trainer/eval/evaluators/weighted_mean.h"

namespace paddle_mini {
namespace {

struct NotInTop {
  int top_k;
  ConstMatrixView scores;
  const int* labels;

  template <class Lanes>
  PM_HOST_DEVICE float operator()(int row, Lanes lanes) const {
    const int label = labels[row];
    if (label < 0 || label >= scores.cols) return 1;
    const float own = scores(row, label);
    const int behind = lanes.Sum(scores.cols, [&](int col) {
      return scores(row, col) < own || (scores(row, col) == own && col > label) ? 1 : 0;
    });
    return scores.cols - behind > top_k ? 1 : 0;
  }
};

struct WrongColumns {
  float score_threshold;
  float label_threshold;
  float each;
  ConstMatrixView scores;
  ConstMatrixView labels;

  template <class Lanes>
  PM_HOST_DEVICE float operator()(int row, Lanes lanes) const {
    return each * lanes.Sum(scores.cols, [&](int col) {
      const bool says_yes = scores(row, col) > score_threshold;
      return says_yes != (labels(row, col) > label_threshold) ? 1.f : 0.f;
    });
  }
};

class ClassificationError final : public WeightedMean {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) { return UnmetClassScores(setup); }

  explicit ClassificationError(const EvaluatorSetup& setup)
      : WeightedMean(setup, Metric::Better::kLower),
        top_k_(setup.options.Integer("top_k")),
        threshold_(setup.options.Number("classification_threshold")),
        room_(setup.network.device()) {}

  void Add(Workspace& workspace) override {
    const ConstMatrixView scores = workspace.output(setup().inputs[0]).value;
    const Argument& label = workspace.output(setup().inputs[1]);
    if (label.form == Form::kIds && scores.cols > 1)
      return AddRows(workspace, NotInTop{top_k_, scores, label.sparse.ids});
    WrongColumns wrong{threshold_, threshold_, 1, scores, AsDense(label, scores.cols, room_)};
    if (label.form != Form::kDense) {
      wrong.score_threshold = std::nextafter(threshold_, -kInfinity);
      wrong.label_threshold = 0.5f;
      wrong.each /= static_cast<float>(scores.cols);
    }
    AddRows(workspace, wrong);
  }

 private:
  int top_k_;
  float threshold_;
  Matrix room_;
};

const RegisterEvaluator<ClassificationError> kClassificationError({
    .type = "classification_error",
    .doc = "Legacy PaddlePaddle's mean number of errors per row. With one label per row, 1 if it "
           "is not among the top_k scores, of which the earlier wins a tie. With sparse labels, or "
           "one score, the fraction of the columns where the thresholded score disagrees with the "
           "label. With dense labels, the number of columns where only one of the two is above the "
           "threshold.",
    .inputs = {"scores", "label"},
    .options = {{"top_k", OptionType::kInteger, "1", "How many of the best scores count."},
                {"classification_threshold", OptionType::kNumber, "0.5",
                 "The decision threshold."}},
    .in_training = true,
    .unnamed_top_k = 1,
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
