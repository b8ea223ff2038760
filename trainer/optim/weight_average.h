#pragma once

#include <deque>

#include "model/model.h"

namespace paddle_mini {

// The running average of the weights that average_window asks for. It does nothing without that.
class WeightAverage {
 public:
  // It keeps the averages among the optimiser's `states`, so that checkpoints have them.
  WeightAverage(Model& model, std::deque<Matrix>& states);

  // Call it after each update. `batch` counts from 1 in the pass, and `batches` over the fit.
  void Follow(int batch, int batches_in_pass, int64_t batches);

  // Whether the averages are currently swapped with the model's own weights.
  bool is_shown() const { return is_shown_; }
  void Show(bool shown);
  // For weights and states that came from a checkpoint.
  void AssumeShown(bool shown) { is_shown_ = shown; }

 private:
  const OptimizationConfig& config_;
  std::vector<std::pair<Matrix*, Matrix*>> pairs_;  // Each parameter, and its average.
  bool is_shown_ = false;
};

}  // namespace paddle_mini
