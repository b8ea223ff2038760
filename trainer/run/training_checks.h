#pragma once

#include "model/model.h"
#include "paddle_mini/config/config.h"
#include "trainer/callback.h"

namespace paddle_mini {

// Finds the mistakes in a config for training that need no data to find.
Graph CheckTrainingConfig(const Config& config);

// Fails if the labels of so many training `samples` can teach the model nothing. Where the run may
// be meant all the same, it returns warnings.
std::vector<std::string> RequireSomethingToLearn(const Model& model, int64_t samples);

// The callbacks that the config names, in order.
std::vector<std::unique_ptr<Callback>> MakeCallbacks(const Config& config);

}  // namespace paddle_mini
