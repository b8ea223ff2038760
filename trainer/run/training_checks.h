#pragma once

#include "paddle_mini/config/config.h"
#include "trainer/callback.h"

namespace paddle_mini {

// Finds the mistakes in a config for training that need no data to find.
Graph CheckTrainingConfig(const Config& config);

// The callbacks that the config names, in order.
std::vector<std::unique_ptr<Callback>> MakeCallbacks(const Config& config);

}  // namespace paddle_mini
