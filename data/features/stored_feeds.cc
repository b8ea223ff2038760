#include "data/features/stored_feeds.h"

#include <algorithm>

#include "data/features/encoder.h"

namespace paddle_mini {
namespace {

const EncoderSpec& StoredEncoder(const FittedFeed& feed, const Graph& graph) {
  return EncoderRegistry::Find(feed.encoder(),
                               graph.source().At() + "the model has the unknown encoder");
}

bool IsSound(const FittedFeed& feed, const Schema& schema, const Graph& graph, int node) {
  const EncoderSpec& encoder = StoredEncoder(feed, graph);
  const auto is_count = [](int64_t count) { return count >= 0 && count <= kMostClassCount; };
  const bool is_sampled = graph.KindOf(node) == InputKind::kNegatives;
  return feed.layer() == graph.node(node).name && feed.width() >= 1 &&
         feed.width() <= Graph::kMostWidth && feed.class_counts_size() <= feed.width() &&
         std::ranges::all_of(feed.class_counts(), is_count) && AreBucketsSound(feed) &&
         (!feed.settings().history() || MayBeHistory(graph, node)) &&
         is_sampled == encoder.is_sampled && encoder.is_sound(feed, schema);
}

}  // namespace

StoredSchema UpgradeFeeds(FittedFeeds& feeds, const Graph& graph) {
  // By what the encoder reads.
  constexpr ColumnSchema::Type kTypes[] = {ColumnSchema::TEXT, ColumnSchema::CATEGORY,
                                           ColumnSchema::NUMBER, ColumnSchema::VECTOR,
                                           ColumnSchema::TEXT};
  StoredSchema schema;
  schema.set_untyped(true);
  Vocabulary names;
  for (size_t i = 0; i < std::min(feeds.size(), graph.data_nodes().size()); ++i) {
    const EncoderSpec& encoder = StoredEncoder(feeds[i], graph);
    if (encoder.upgrade) encoder.upgrade(feeds[i]);
    for (const std::string& name : feeds[i].column()) {
      if (names.Add(name) < schema.columns_size()) continue;
      ColumnSchema& column = *schema.add_columns();
      column.set_name(name);
      column.set_type(kTypes[static_cast<int>(encoder.reads)]);
      column.set_role(RoleOf(encoder, graph.KindOf(graph.data_nodes()[i])));
    }
  }
  return schema;
}

bool AreSound(const FittedFeeds& feeds, const Schema& schema, const Graph& graph) {
  const auto has_sound_width = [](const ColumnSchema& column) {
    return column.width() >= 0 && column.width() <= Graph::kMostWidth;
  };
  return std::ranges::all_of(schema.stored().columns(), has_sound_width) &&
         std::ranges::equal(feeds, graph.data_nodes(), [&](const FittedFeed& feed, int node) {
           return IsSound(feed, schema, graph, node);
         });
}

}  // namespace paddle_mini
