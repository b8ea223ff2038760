#pragma once

#include <functional>

#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

// Runs `job` among the ranks that mpirun started, or else alone, and returns its status. An error
// on any rank ends them all.
int RunAmongRanks(const std::function<int(Ranks&)>& job);

}  // namespace paddle_mini
