#pragma once

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// A batch that every layer of the network accepts, with `samples` rows or sequences. `positive`
// keeps features above 0, for layers such as a logarithm.
Feed RandomFeed(const Network& network, int samples, uint64_t seed, bool positive = false);

}  // namespace paddle_mini
