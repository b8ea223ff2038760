#pragma once

#include "data/features/feeds.h"

namespace paddle_mini {

// Whether feeds from a model file are such as fitting gives for this graph. Encoders trust them.
bool AreSound(const FittedFeeds& feeds, const Graph& graph);

}  // namespace paddle_mini
