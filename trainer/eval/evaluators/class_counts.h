#pragma once

#include "trainer/evaluator.h"

namespace paddle_mini {

// What `scores` and `label` have to be for a verdict on each class, if they are not that.
std::string UnmetClassScores(const EvaluatorSetup& setup);

// A metric of each class's weighted right and wrong answers. With one label a row the answer is the
// best class, and otherwise every class whose score is above the threshold.
class ClassCounts : public Evaluator {
 public:
  struct Counts {
    double hits = 0;
    double false_alarms = 0;
    double misses = 0;
  };

  // Which of several best classes is the answer.
  enum class Tie { kWrongClass, kFirstClass };

  static std::string Unmet(const EvaluatorSetup& setup) { return UnmetClassScores(setup); }

  ClassCounts(const EvaluatorSetup& setup, float threshold, Tie tie);

  void Add(Workspace& workspace) override;
  Metrics Finish() override;
  Totals* totals() override { return &totals_; }

 protected:
  const EvaluatorSetup& setup() const { return setup_; }

 private:
  virtual Metrics Measure(const std::vector<Counts>& classes, const Counts& all) const = 0;

  EvaluatorSetup setup_;
  float threshold_;
  Tie tie_;
  int classes_;
  Totals totals_;
  Matrix room_;
};

}  // namespace paddle_mini
