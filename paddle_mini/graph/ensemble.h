#pragma once

#include <map>
#include <string>

#include "paddle_mini/argument.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// Carries out the config's `ensemble`. Each member gets a copy of the costs and of the layers that
// they score, named as in "member2.hidden". A layer that anything else reads keeps its own name,
// and becomes the mean of its copies. The original costs are then only reported.
Config ExpandEnsemble(Config config, const std::map<std::string, Form>& given_forms);

}  // namespace paddle_mini
