#pragma once

#include "model/model.h"

// A config and legacy's weights, made into a model to test or predict with.

namespace paddle_mini {

// The config pruned to what `outputs` are computed from, so that it needs no labels. No outputs
// stand for the layer that `predict` prints.
Config ForPrediction(Config config, std::span<const std::string> outputs);

// The weights are those at the config's init_model_path. Features are fitted on its train_data or,
// if it has none, on the file at `data`, which then may not decide what they mean.
Model OpenLegacyModel(const Config& config, const std::string& data, Device& device,
                      std::vector<std::string>& notes);

}  // namespace paddle_mini
