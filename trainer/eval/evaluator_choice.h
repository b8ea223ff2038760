#pragma once

#include "trainer/evaluator.h"

namespace paddle_mini {

// An evaluator to run, checked as far as it can be without knowing any widths.
struct EvaluatorChoice {
  const EvaluatorSpec* spec;
  std::string name;
  std::vector<int> inputs;
  int weight;
  Options options;
  std::string where;  // Starts a message about it. Empty if a cost chose it, and not the config.
};

// Those that the config names or, if it names none, those of its costs.
std::vector<EvaluatorChoice> ChooseEvaluators(const Graph& graph);
// Metrics such as "ndcg@5", on the scores and labels that the model's own read. With several tasks,
// each gets those that suit it. No `metrics` gives the model's own.
std::vector<EvaluatorChoice> ChooseEvaluators(const Graph& graph,
                                              std::span<const std::string> metrics);

}  // namespace paddle_mini
