#pragma once

#include "data/recommender/pair_preprocessor.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {

// Ranks every item for a `share` of the users, by the dot products of their vectors, and gives the
// rankings to the meter's evaluators. `users` has a row for each of the first users of `retrieval`.
void JudgeRankings(const Matrix& users, const Matrix& items, const Retrieval& retrieval,
                   Meter& meter, Share share = {});

}  // namespace paddle_mini
