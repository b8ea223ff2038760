#pragma once

#include "data/io/parts.h"
#include "data/table.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

struct FeedChoice {
  int node;
  FeedConfig config;  // With its encoder, and its columns as the table names them.
  std::string where;  // Starts a message about it.
};

// What each data layer reads, and how: as the config says, or else by the rules in docs/data.md.
std::vector<FeedChoice> ChooseFeeds(const Config& config, const Graph& graph, const Table& table,
                                    const CpuDevice& host = CallerOnly());

std::string BlameFeed(const Config& config, int index, std::string_view field = "");

}  // namespace paddle_mini
