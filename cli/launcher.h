#pragma once

#include <functional>
#include <string>

#include "paddle_mini/ranks.h"

namespace paddle_mini {

// Runs `job` among the ranks that mpirun started, or else alone, and returns its status. An error
// on any rank ends them all.
int RunAmongRanks(const std::function<int(Ranks&)>& job);

// What to tell the user of an exception.
std::string MessageOf(const std::exception& error);

}  // namespace paddle_mini
