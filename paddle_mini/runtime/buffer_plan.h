#pragma once

#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// Gives each node that `targets` are computed from the number of a buffer for its output. Nodes
// share one if no layer reads the first once the second runs. Only the targets and their inputs
// keep theirs to the end.
std::vector<int> ShareBuffers(const Network& network, const std::vector<int>& targets);

}  // namespace paddle_mini
