#pragma once

#include "paddle_mini/composite.h"

namespace paddle_mini {

// The options of `transformer` that a composite built on it passes on.
std::vector<OptionSpec> BlockOptions();

}  // namespace paddle_mini
