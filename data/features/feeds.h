#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/batching/dataset.h"
#include "data/features/encoder.h"
#include "data/io/data_files.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/network.h"
#include "proto/model_file.pb.h"

// From a file to a network's input: read it into a Table, fit feeds on the training data's, and
// encode any table with them.

namespace paddle_mini {

class Stream;

using FittedFeeds = std::vector<FittedFeed>;

// Finds the mistakes in the data section that need no data to find.
void CheckDataConfig(const Config& config, const Graph& graph);

// Whether the training data has to be held in memory, however large it is.
bool NeedsWholeData(const Config& config, const Graph& graph);

// Which of its hash buckets a feed has rows for.
enum class KeptBuckets { kUsed, kAll };

// One for each data layer, in order. With a `stream`, `table` is only its first piece.
FittedFeeds FitFeeds(const Config& config, const Graph& graph, const Table& table, Stream* stream,
                     KeptBuckets kept, const CpuDevice& host);

std::vector<FeedIndex> IndicesOf(const FittedFeeds& feeds);

std::map<std::string, Shape> ShapesOf(const FittedFeeds& feeds);

// Reads only the data layers that `targets` are computed from. A caller that encodes often can keep
// the feeds' indices, and pass them.
Dataset Encode(const Network& network, const FittedFeeds& feeds, Table table,
               const std::vector<int>& targets, std::span<const FeedIndex> indices = {},
               const CpuDevice& host = CallerOnly());

}  // namespace paddle_mini
