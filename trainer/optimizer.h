#pragma once

#include <deque>
#include <span>

#include "paddle_mini/workspace.h"
#include "trainer/schedule.h"
#include "trainer/update_call.h"

namespace paddle_mini {

// Finds the mistakes in opt_config.
void CheckOptimizerConfig(const Config& config);

// Whether the optimiser sees the sum of a batch's gradients, and not their mean.
bool SumsGradients(const OptimizationConfig& config);

// Fails, before anything is allocated, unless the weights, gradients and state all fit.
void RequireTrainingMemory(const Config& config, const Network& network);

// Applies a workspace's gradients to the weights: all dense parameters in one launch, and one more
// for each table that is updated by rows.
class Optimizer {
 public:
  // If `only` is not empty, it lists the parameters to update.
  Optimizer(const Config& config, Weights& weights, Workspace& workspace,
            std::span<const ParameterId> only = {});

  // Uploads what the next Update needs. Returns the learning rate.
  double Prepare(const Position& position, int batch_samples);

  // Updates the weights, unless `*objective` is not finite.
  void Update(const double* objective);

  // All that it remembers from step to step, in an order that the config decides.
  std::deque<Matrix>& states() { return states_; }

 private:
  struct Table {
    RowGradient* gradient;
    Array<WeightSpan> first_row;
  };

  WeightSpan FirstSpan(const Parameter& parameter, Matrix& values);
  void ForEachGroup(const std::function<void(const WeightSpans&)>& visit);

  const OptimizationConfig config_;
  const UpdateRuleSpec& rule_;
  const Schedule schedule_;
  Device& device_;
  std::deque<Matrix> states_;
  std::vector<Gradient*> dense_gradients_;
  Array<WeightSpan> dense_spans_;
  std::vector<Table> tables_;
  Array<StepValues> step_;
  Matrix squares_;
  Array<double> squared_norm_;
};

}  // namespace paddle_mini
