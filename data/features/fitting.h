#pragma once

#include "data/features/reading.h"

namespace paddle_mini {

// Fails if the feed has a setting that its encoder does not use.
void CheckFeedSettings(const FeedConfig& feed, const std::string& where);

// Which of its hash buckets a feed has rows for.
enum class KeptBuckets { kUsed, kAll };

// Fits a feed for each data layer, in order, on all the rows of `source`.
FittedFeeds FitFeeds(const Graph& graph, const Reading& reading, Source& source, KeptBuckets kept,
                     const CpuDevice& host, Notes& notes);

}  // namespace paddle_mini
