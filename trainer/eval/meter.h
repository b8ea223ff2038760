#pragma once

#include "trainer/eval/evaluator_choice.h"
#include "trainer/evaluator.h"

namespace paddle_mini {

// The cost and the evaluators of a network, added up over batches on its device.
class Meter {
 public:
  // Training runs only the evaluators that are cheap.
  Meter(const Network& network, bool training)
      : Meter(network, ChooseEvaluators(network.graph()), training) {}
  Meter(const Network& network, std::vector<EvaluatorChoice> choices, bool training);

  // The nodes that a workspace has to compute for Add.
  const std::vector<int>& targets() const { return targets_; }

  void Add(Workspace& workspace);
  std::span<const std::unique_ptr<Evaluator>> evaluators() { return evaluators_; }

  // The objective so far, on the device.
  View<const double> objective() const { return objective_.view(); }

  // All that a training pass has added up so far.
  std::vector<Array<double>*> Sums();
  // Whether its evaluators all say so. It can then take over another's sums, on the CPU.
  bool has_independent_samples() const { return has_independent_samples_; }
  void TakeSumsFrom(Meter& other);
  // Moves all ranks' sums to the first.
  void Collect(Ranks& ranks);

  // Waits for the device, and starts again from zero. The metrics cover all ranks, and the cost is
  // the objective over `samples`, which is their total weight if they have weights.
  Metrics Finish(double samples, Ranks& ranks = Ranks::Alone());

  // The evaluator that gave a metric in the last Finish, or null.
  const EvaluatorChoice* ChoiceOf(const std::string& metric) const;
  Evaluator* EvaluatorOf(const std::string& metric) const;

 private:
  struct Aligned {
    std::string evaluator;
    std::vector<int> nodes;
    int sequence_weight;  // The node of a weight for each sequence of their rows, or -1.
    MissingRows missing;
  };

  void AddUp(Ranks& ranks);
  static void SelectRows(const Workspace& workspace, Aligned& aligned, Evaluator& evaluator);
  void RequireSameRows(const Workspace& workspace) const;

  std::vector<int> targets_;
  std::vector<EvaluatorChoice> choices_;
  std::map<std::string, size_t> choice_of_metric_;
  std::vector<Aligned> aligned_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  Array<double> objective_;
  bool has_independent_samples_ = true;
};

}  // namespace paddle_mini
