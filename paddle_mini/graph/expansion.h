#pragma once

#include "paddle_mini/config/config.h"

namespace paddle_mini {

// The config with each composite layer replaced by its parts. Other layers keep their places, and
// messages about a part point to its composite's line.
Config ExpandComposites(Config config);

}  // namespace paddle_mini
