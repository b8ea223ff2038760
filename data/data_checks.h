#pragma once

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// Finds the mistakes in the data section that need no data to find.
void CheckDataConfig(const Config& config, const Graph& graph);

// What it is that needs the training data held in memory, however large that is; or else nothing.
std::string WhatNeedsWholeData(const Config& config, const Graph& graph);

}  // namespace paddle_mini
