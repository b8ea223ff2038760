#pragma once

#include <array>
#include <deque>
#include <span>

#include "paddle_mini/runtime/workspace.h"
#include "trainer/optim/schedule.h"
#include "trainer/optim/update_call.h"

namespace paddle_mini {

// Finds the mistakes in opt_config.
void CheckOptimizerConfig(const Config& config);

// Whether the optimiser sees the sum of a batch's gradients, and not their mean.
bool SumsGradients(const OptimizationConfig& config);

// Fails, before anything is allocated, unless the weights, gradients and state all fit.
void RequireTrainingMemory(const Config& config, const Network& network);

// Applies gradients to the weights: all dense parameters in one launch, and one more for each table
// that is updated by rows. With several workspaces, each of which ran a slice of the batch, as many
// threads each add up and apply a share of the gradients.
class Optimizer {
 public:
  // If `only` is not empty, it lists the parameters to update.
  Optimizer(const Config& config, Weights& weights, std::span<Workspace* const> slices,
            std::span<const ParameterId> only = {});
  Optimizer(const Config& config, Weights& weights, Workspace& workspace,
            std::span<const ParameterId> only = {})
      : Optimizer(config, weights, std::array{&workspace}, only) {}

  // Uploads what the next Update needs. Returns the learning rate.
  double Prepare(const Position& position, double batch_samples);

  // Updates the weights, unless `*objective` is not finite. Slices after the first must have had
  // their gradients completed.
  void Update(const double* objective);

  // All that it remembers from step to step, in an order that the config decides.
  std::deque<Matrix>& states() { return states_; }

 private:
  struct Table {
    std::vector<RowGradient*> gradients;  // One for each slice.
    Array<WeightSpan> first_row;
  };

  // One thread's work in an update.
  struct alignas(64) UpdateShare {
    std::vector<WeightSpans> groups;
    Matrix squares;
    Array<double> squared_norm;
  };

  WeightSpan FirstSpan(const Parameter& parameter, Matrix& values);
  void AddDense(WeightSpan span, size_t size, int parameter, std::span<Workspace* const> slices,
                std::vector<WeightSpan>& spans);
  void ForEachShare(const std::function<void(int share)>& visit);
  void CollectGradients(int share);
  void AddUpSquares(UpdateShare& share);

  const OptimizationConfig config_;
  const UpdateRuleSpec& rule_;
  const Schedule schedule_;
  Workspace& first_slice_;
  Device& device_;
  std::deque<Matrix> states_;
  Array<WeightSpan> dense_spans_;
  std::vector<const float*> other_gradients_;  // For each dense span, those of the later slices.
  std::vector<Table> tables_;
  std::vector<UpdateShare> shares_;
  Array<StepValues> step_;
};

}  // namespace paddle_mini
