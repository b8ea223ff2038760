#pragma once

#include <functional>
#include <optional>
#include <string>

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// Adds a data layer that weighs every cost of the objective, and returns its name. Any other weight
// is multiplied by it. This changes nothing if a cost already takes its weight from a data layer
// that `reads_them`. `graph` is that of `config`, and has to be built again afterwards.
std::optional<std::string> AddRowWeights(
    Config& config, const Graph& graph,
    const std::function<bool(const std::string& layer)>& reads_them = [](const std::string&) {
      return true;
    });

}  // namespace paddle_mini
