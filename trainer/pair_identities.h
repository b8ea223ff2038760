#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "data/batching/dataset.h"

namespace paddle_mini {

// For each pair of a query and a document, a hash of all the data that each is computed from.
using PairIdentities = std::vector<std::array<uint64_t, 2>>;

// Adds those of the pairs in `data`, whose vectors are the outputs of the two `nodes`.
void AddPairIdentities(const Network& network, std::array<int, 2> nodes, const Dataset& data,
                       PairIdentities& pairs);

}  // namespace paddle_mini
