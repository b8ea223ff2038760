#include <cmath>

#include "trainer/eval/evaluators/class_counts.h"

namespace paddle_mini {
namespace {

struct Rates {
  double precision;
  double recall;

  static Rates Of(const ClassCounts::Counts& counts) {
    const auto share = [&](double wrong) {
      return counts.hits + wrong > 0 ? counts.hits / (counts.hits + wrong) : 1;
    };
    return {share(counts.false_alarms), share(counts.misses)};
  }
};

class PrecisionRecall final : public ClassCounts {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    const int positive = setup.options.Integer("positive_label"), classes = setup.shape(0).width;
    return positive >= -1 && positive < classes ? UnmetClassScores(setup)
                                                : Cat("a positive_label from -1 to ", classes - 1);
  }

  // A score that equals the threshold is a yes.
  explicit PrecisionRecall(const EvaluatorSetup& setup)
      : ClassCounts(setup,
                    std::nextafter(setup.options.Number("classification_threshold"), -INFINITY),
                    Tie::kFirstClass) {}

 private:
  Metrics Measure(const std::vector<Counts>& classes, const Counts& all) const override {
    Metrics metrics;
    const auto report = [&](std::string_view prefix, Rates rates) {
      const double sum = rates.precision + rates.recall;
      const std::string name = Cat(setup().name, ".", prefix);
      metrics.insert(metrics.end(),
                     {{name + "F1-score", sum > 0 ? 2 * rates.precision * rates.recall / sum : 0,
                       Metric::Better::kHigher},
                      {name + "precision", rates.precision, Metric::Better::kHigher},
                      {name + "recall", rates.recall, Metric::Better::kHigher}});
    };
    if (const int positive = setup().options.Integer("positive_label"); positive >= 0) {
      report("", Rates::Of(classes[positive]));
      return metrics;
    }
    Rates mean{0, 0};
    for (const Counts& counts : classes) {
      mean.precision += Rates::Of(counts).precision / static_cast<double>(classes.size());
      mean.recall += Rates::Of(counts).recall / static_cast<double>(classes.size());
    }
    report("macro-average-", mean);
    report("micro-average-", Rates::Of(all));
    return metrics;
  }
};

const RegisterEvaluator<PrecisionRecall> kPrecisionRecall({
    .type = "precision_recall",
    .doc =
        "Legacy PaddlePaddle's `NAME.F1-score`, `NAME.precision` and `NAME.recall` of one class. "
        "For all classes each comes twice: after `macro-average-` from the classes' mean precision "
        "and recall, and after `micro-average-` from their counts together. A precision or recall "
        "of no cases is 1. With one label per row the prediction is the first best class.",
    .inputs = {"scores", "label"},
    .options =
        {{"positive_label", OptionType::kInteger, "-1", "The class; -1 means all."},
         {"classification_threshold", OptionType::kNumber, "0.5",
          "For sets of labels, or one score per row: scores at or above this are positive."}},
});

}  // namespace
}  // namespace paddle_mini
