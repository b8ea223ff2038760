#pragma once

#include "trainer/eval/guess.h"

namespace paddle_mini {

// Whether the node is computed with any parameters.
bool IsLearned(const Network& network, int node);

// The layers that give an evaluator its labels and weights, with a guess in place of the model.
class GuessingNetwork {
 public:
  // The labels come from the original's data layer `label_slot`.
  GuessingNetwork(const Network& original, EvaluatorChoice choice, int label_slot, Guess guess,
                  CpuDevice& host)
      : original_(original),
        guess_(std::move(guess)),
        choice_(std::move(choice)),
        label_slot_(label_slot),
        network_(Build(host)) {}

  const Network& network() const { return network_; }
  const EvaluatorChoice& choice() const { return choice_; }  // With this network's nodes.

  // The parts of the original's `data` that it reads.
  Dataset Select(const Dataset& data) const;

  // The rows of such a batch that the labels come from.
  const Rows& LabelsIn(const Feed& feed) const;

  // Completes a batch of those. Draws come in antithetic pairs, so that the mean of a few is close
  // to the true one.
  void AddGuesses(uint64_t key, int draw, Feed& feed) const;

 private:
  Network Build(CpuDevice& host);

  const Network& original_;
  const Guess guess_;
  EvaluatorChoice choice_;
  const int label_slot_;
  std::vector<int> guess_slots_;
  const Network network_;
};

}  // namespace paddle_mini
