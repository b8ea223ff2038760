#include "data/features/stored_feeds.h"

#include <algorithm>

#include "data/features/encoder.h"

namespace paddle_mini {
namespace {

bool IsSound(const FittedFeed& feed, const Graph& graph, int node) {
  const EncoderSpec& encoder = EncoderRegistry::Find(
      feed.encoder(), graph.source().At() + "the model has the unknown encoder");
  const auto is_count = [](int64_t count) { return count >= 0 && count <= int64_t{1} << 32; };
  const bool is_sampled = graph.KindOf(node) == InputKind::kNegatives;
  return feed.layer() == graph.node(node).name && feed.width() >= 1 &&
         feed.width() <= Graph::kMostWidth && feed.class_counts_size() <= feed.width() &&
         std::ranges::all_of(feed.class_counts(), is_count) && AreBucketsSound(feed) &&
         is_sampled == (encoder.encode == nullptr) && (!encoder.is_sound || encoder.is_sound(feed));
}

}  // namespace

bool AreSound(const FittedFeeds& feeds, const Graph& graph) {
  return std::ranges::equal(feeds, graph.data_nodes(), [&](const FittedFeed& feed, int node) {
    return IsSound(feed, graph, node);
  });
}

}  // namespace paddle_mini
