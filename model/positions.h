#pragma once

#include "paddle_mini/config/config.h"

namespace paddle_mini {

// With a position_column, puts a position_bias layer between each cost and the score that it reads.
void FeedPositions(Config& config);

}  // namespace paddle_mini
