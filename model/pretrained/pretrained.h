#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace paddle_mini {

// Fills in what the config leaves out of its `bert` layers and their feeds, from the encoder that
// `pretrained` names or else from the model to start from. Call it once all overrides are made.
void ApplyPretrained(Config& config);

// Gives the model the weights of the config's `pretrained`, and starting values for the rest.
// Returns notes for the user.
std::vector<std::string> StartFromPretrained(Model& model);

struct ImportSettings {
  std::array<std::optional<std::string>, 2> prefixes = {};  // In place of the folder's prompts.
  std::optional<int> max_length = {};
};

// A model that computes what the pretrained one does. A cross-encoder reads the columns query and
// document. A sentence encoder reads text, and has two towers if those are encoded differently.
Model ImportPretrained(const std::string& path, const ImportSettings& settings, Device& device);

}  // namespace paddle_mini
