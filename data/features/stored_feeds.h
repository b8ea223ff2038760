#pragma once

#include "data/features/preprocessor.h"

namespace paddle_mini {

// Rewrites feeds from format version 1 or 2, and gives the schema that those did not store.
StoredSchema UpgradeFeeds(FittedFeeds& feeds, const Graph& graph);

// Whether feeds from a model file are such as fitting gives for this graph. Encoders trust them.
bool AreSound(const FittedFeeds& feeds, const Schema& schema, const Graph& graph);

}  // namespace paddle_mini
