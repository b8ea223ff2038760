#include <cmath>

#include "trainer/eval/evaluators/class_counts.h"

namespace paddle_mini {
namespace {

class F1 final : public ClassCounts {
 public:
  explicit F1(const EvaluatorSetup& setup)
      : ClassCounts(setup, setup.Threshold(), Tie::kWrongClass) {}

 private:
  static double Of(const Counts& counts) {
    return 2 * counts.hits / (2 * counts.hits + counts.false_alarms + counts.misses);
  }

  Metrics Measure(const std::vector<Counts>& classes, const Counts& all) const override {
    const std::string& name = setup().name;
    if (classes.size() == 1) {
      const std::string stem = name.ends_with("f1") ? name.substr(0, name.size() - 2) : name + "_";
      return {
          {name, Of(all), Metric::Better::kHigher},
          {stem + "precision", all.hits / (all.hits + all.false_alarms), Metric::Better::kHigher},
          {stem + "recall", all.hits / (all.hits + all.misses), Metric::Better::kHigher}};
    }
    double each = 0, present = 0;
    for (const Counts& counts : classes) {
      if (std::isnan(Of(counts))) continue;
      each += Of(counts);
      ++present;
    }
    return {{"micro_" + name, Of(all), Metric::Better::kHigher},
            {"macro_" + name, each / present, Metric::Better::kHigher}};
  }
};

const RegisterEvaluator<F1> kF1({
    .type = "f1",
    .doc = "2 TP / (2 TP + FP + FN). With one score it also gives `precision` and `recall`. With "
           "several classes it gives `micro_f1`, from all their counts together, and `macro_f1`, "
           "the mean over the classes that occur or are predicted. With one label per row the "
           "prediction is the best class, and a tie is wrong.",
    .inputs = {"scores", "label"},
    .options = {ThresholdOption()},
});

}  // namespace
}  // namespace paddle_mini
