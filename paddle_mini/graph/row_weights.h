#pragma once

#include <optional>
#include <string>

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// Adds a data layer that weighs every cost of the objective, and returns its name. A weight that
// the model computes is multiplied by it. If a cost already takes its weight from a data layer,
// this changes nothing. `graph` is that of `config`, and has to be built again afterwards.
std::optional<std::string> AddRowWeights(Config& config, const Graph& graph);

}  // namespace paddle_mini
