#pragma once

#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// Gives each node that `targets` are computed from the number of a buffer for its output. Nodes
// share one if no layer reads the first once the second runs. Only the targets and their inputs
// keep theirs to the end.
std::vector<int> ShareBuffers(const Network& network, const std::vector<int>& targets);

// The same for the gradients of outputs. Each is needed from the backward pass of the last layer
// that reads the output, up to that of the layer that wrote it.
std::vector<int> ShareGradientBuffers(const Network& network, const std::vector<int>& targets);

}  // namespace paddle_mini
