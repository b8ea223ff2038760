#include "data/data_checks.h"

#include <algorithm>
#include <set>

#include "data/features/encoder.h"
#include "data/features/fitting.h"
#include "data/io/split.h"
#include "paddle_mini/config/legacy_limits.h"

namespace paddle_mini {

std::string WhatNeedsWholeData(const Config& config, const Graph& graph) {
  const DataConfig& data = config.proto.data_config();
  if (graph.matcher()) return "a recommender";
  if (!data.valid_data().empty()) return "";
  if (data.has_split_by_time()) return "split_by_time";
  return data.valid_share() > 0 && !TimeColumnOf(data).empty() ? "a split by time_column" : "";
}

void CheckDataConfig(const Config& config, const Graph& graph) {
  if (const std::string problem = DataProviderProblem(config); !problem.empty()) Fail(problem);
  const DataConfig& data = config.proto.data_config();
  for (const std::string& field : ChangedFields(data)) {
    if (DataConfig::descriptor()->FindFieldByName(field)->number() >= 100) continue;
    Fail(config.source.At("data_config." + field), field,
         " belongs to legacy's data providers, which are not "
         "supported. Replace the section with data_config { format: ... train_data: ... }.");
  }
  if (config.proto.has_test_data_config()) {
    Fail(config.source.At("test_data_config"),
         "test_data_config is not supported. Set test_data in data_config.");
  }
  ReaderOf(config);
  std::vector<std::string> scalings;
  for (const std::string& type : EncoderRegistry::Types()) {
    for (const std::string& scaling : EncoderRegistry::Find(type, "").scalings) {
      if (std::ranges::count(scalings, scaling) == 0) scalings.push_back(scaling);
    }
  }
  std::set<int> fed;
  for (int i = 0; i < data.feeds_size(); ++i) {
    const FeedConfig& feed = data.feeds(i);
    const int node = graph.Find(feed.layer(), BlameFeed(config, i, "layer"));
    if (!graph.node(node).is_data())
      Fail(BlameFeed(config, i), graph.Describe(node), " is not a data layer. Name one that is.");
    if (!fed.insert(node).second)
      Fail(BlameFeed(config, i), "that layer has a feed already. Merge the two.");
    if (feed.has_scaling() && std::ranges::count(scalings, feed.scaling()) == 0) {
      Fail(BlameFeed(config, i, "scaling"), "unknown scaling ", Quote(feed.scaling()), ". ",
           Suggest(feed.scaling(), scalings));
    }
    if (feed.has_encoder()) CheckFeedSettings(feed, BlameFeed(config, i));
  }
  if (!(data.valid_share() >= 0 && data.valid_share() < 1)) {
    Fail(config.source.At("data_config.valid_share"), "valid_share is ", data.valid_share(),
         ", but needs to be at least 0 and below 1.");
  }
  if (data.has_split_by() && data.has_split_by_time())
    Fail(config.source.At("data_config.split_by"),
         "split_by and split_by_time are both set. Keep one.");
  if (const std::string where = config.source.At("data_config.shuffle_buffer");
      data.shuffle_buffer() < 0) {
    Fail(where, "shuffle_buffer is ", data.shuffle_buffer(), ", but needs to be 0 or more.");
  } else if (data.shuffle_buffer() > 0 && !WhatNeedsWholeData(config, graph).empty()) {
    Fail(where, WhatNeedsWholeData(config, graph),
         " needs all the rows at once, so they cannot be streamed. Remove shuffle_buffer.");
  }
  if (!graph.matcher() && (data.has_user_data() || data.has_item_data())) {
    Fail(config.source.At("data_config"),
         "user_data and item_data are only for a model with a sampled cost. Remove them.");
  }
}

}  // namespace paddle_mini
