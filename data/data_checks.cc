#include "data/data_checks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/features/encoder.h"
#include "data/features/fitting.h"
#include "data/io/split.h"
#include "paddle_mini/config/legacy_limits.h"

namespace paddle_mini {
namespace {

void CheckRecommenderFields(const Config& config, const Graph& graph) {
  const DataConfig& data = config.proto.data_config();
  const std::set<std::string> own = {"user_data",   "item_data",      "valid_per_user",
                                     "valid_users", "history_length", "target_share",
                                     "min_rating",  "rating_column",  "histories_per_pass"};
  for (const std::string& field : ChangedFields(data)) {
    if (graph.matcher() || !own.contains(field)) continue;
    Fail(config.source.At("data_config." + field), field,
         " is only for a recommender, which is a model with a sampled cost. Remove it.");
  }
  const auto require = [&](bool holds, const std::string& field, double value,
                           std::string_view need) {
    if (!holds)
      Fail(config.source.At("data_config." + field), field, " is ", value, ", but needs ", need);
  };
  const double held = data.valid_per_user();
  require(held >= 0 && (held < 1 || held == std::floor(held)), "valid_per_user", held,
          "to be a fraction below 1, or a whole number of rows.");
  require(held == 0 || !data.has_split_by(), "valid_per_user", held,
          "no split_by. To use that, set valid_share.");
  require(data.valid_users() >= 0, "valid_users", data.valid_users(), "to be 0 or more.");
  require(data.histories_per_pass() >= 0, "histories_per_pass", data.histories_per_pass(),
          "to be 0 or more.");
  require(data.history_length() >= 1, "history_length", data.history_length(), "to be 1 or more.");
  require(data.target_share() > 0 && data.target_share() < 1, "target_share", data.target_share(),
          "to be above 0 and below 1.");
  require(std::isfinite(data.min_rating()), "min_rating", data.min_rating(), "to be finite.");
  for (int i = 0; i < data.feeds_size(); ++i) {
    if (!data.feeds(i).history() || MayBeHistory(graph, graph.Find(data.feeds(i).layer(), "")))
      continue;
    Fail(BlameFeed(config, i, "history"),
         "a history can be used only for the user input of sampled_softmax or sampled_bpr. Give "
         "the item tower a data layer of its own.");
  }
}

}  // namespace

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
         " belongs to legacy PaddlePaddle's data providers, which are not supported. Replace the "
         "section with data_config { format: ... train_data: ... }.");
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
  CheckRecommenderFields(config, graph);
}

}  // namespace paddle_mini
