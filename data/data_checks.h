#pragma once

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// Finds the mistakes in the data section that need no data to find.
void CheckDataConfig(const Config& config, const Graph& graph);

// Names the feature that needs all the training data in memory, or is empty if none does.
std::string WhatNeedsWholeData(const Config& config, const Graph& graph);

}  // namespace paddle_mini
