#pragma once

#include <cstdint>
#include <functional>

#include "paddle_mini/config/config.h"

namespace paddle_mini {

// How far a run has come, as a batch is about to update the weights.
struct Position {
  int pass = 0;         // From 0.
  int64_t batch = 0;    // From 0, over the whole run.
  int64_t samples = 0;  // With this batch's.
  int64_t total_batches = 0;
};

using Schedule = std::function<double(const Position&)>;

// The learning rate, as OptimizationConfig describes it.
Schedule ReadSchedule(const Config& config);

}  // namespace paddle_mini
