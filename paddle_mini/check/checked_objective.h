#pragma once

#include <vector>

#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// What the gradient checker differentiates: a random weighting of every final output, costs and
// others alike. So a layer that ignores the gradient arriving from above shows up.
class CheckedObjective {
 public:
  // It rereads the weights and the feed on every call.
  CheckedObjective(const Network& network, const Weights& weights, const Feed& feed, uint64_t seed);

  // Finds the gradients at the present point. It adds them up over two passes and halves them, so a
  // layer that overwrites a gradient shows up too.
  void Differentiate();
  std::vector<float> ParameterGradient(int index);
  std::vector<float> DataGradient(int node);

  // The terms whose sum is the objective. Those that a change leaves alone add no rounding error.
  std::vector<double> Terms();

 private:
  struct Reading {
    int node;
    bool objective_terms;
    std::vector<double> factors;
  };

  std::vector<float> Seed(int node);
  void ReadRule(int node, const std::vector<double>& factors);
  Rows Output(int node) const;

  const Network& network_;
  const Feed& feed_;
  const uint64_t seed_;
  Workspace workspace_;
  std::vector<Reading> readings_;
};

}  // namespace paddle_mini
