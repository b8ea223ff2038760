#pragma once

#include <map>

#include "data/features/schema.h"
#include "data/io/source.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

struct FeedChoice {
  int node;
  FeedConfig config;  // With its encoder, and its columns as the table names them.
  std::string where;  // Starts a message about it.
};

// How the training data is to be read.
struct Reading {
  Schema schema;
  std::vector<FeedChoice> feeds;  // One for each data layer.
  Notes notes;
  // The column of sample weights, which fitting uses too; or empty.
  std::string weight_column = {};
  std::string positive_class = {};
};

struct ReadingHints {
  // Roles that the kind of model gives. With any, the layers that no name matches have to be told
  // their columns.
  std::map<ColumnSchema::Role, std::string> roles = {};
  // That of the model to fine-tune. Its features keep their types.
  const Schema* earlier = nullptr;
};

// Finds each column's type from all the rows, gives it its role, and decides what each data layer
// reads: as the config says, or else by the rules in docs/data.md. The rows are then grouped into
// queries and, if they are in memory, their columns are converted to those types.
Reading InferReading(const Config& config, const Graph& graph, Source& source,
                     const ReadingHints& hints, const CpuDevice& host);

// The column of `table` that has the rows' weights whatever the layers are, or else an empty name.
std::string WeightColumnOf(const DataConfig& config, const Table& table);

// The column that a cost's weight layer reads unless its feed names one.
std::string WeightColumnOf(const DataConfig& config, const Table& table, const std::string& layer);

std::string BlameFeed(const Config& config, int index, std::string_view field = "");

}  // namespace paddle_mini
