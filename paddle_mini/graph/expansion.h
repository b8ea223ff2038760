#pragma once

#include "paddle_mini/config/config.h"

namespace paddle_mini {

// The config with each composite layer replaced by its parts. Other layers keep their places, and
// messages about a part point to its composite's line.
Config ExpandComposites(Config config);

// Adds a layer whose name is `wanted`, or that with a number if it is taken. It goes last, so that
// the other layers keep their lines in the SourceMap.
LayerConfig& AppendLayer(ModelConfig& model, const std::string& wanted, const std::string& type);

// The name of one of a layer's inputs, in whichever form it has them.
std::string& InputName(LayerConfig& layer, int input);

}  // namespace paddle_mini
