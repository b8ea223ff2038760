#include "data/features/feeds.h"

#include <algorithm>
#include <set>

#include "data/batching/grouping.h"
#include "data/features/encoder.h"
#include "data/features/feed_choice.h"
#include "data/features/vocabulary_file.h"
#include "data/io/stream.h"
#include "paddle_mini/base/memory.h"
#include "paddle_mini/config/legacy_limits.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {
namespace {

void CheckSettings(const FeedConfig& feed, const std::string& where) {
  const EncoderSpec& spec = EncoderRegistry::Find(feed.encoder(), where + "unknown encoder");
  for (const std::string& field : ChangedFields(feed)) {
    if (field == "layer" || field == "column" || field == "encoder" ||
        std::ranges::count(spec.settings, field) > 0)
      continue;
    Fail(where, "the encoder ", Quote(spec.type), " does not use ", field, ". Remove it.");
  }
  if (feed.has_scaling() && std::ranges::count(spec.scalings, feed.scaling()) == 0) {
    Fail(where, "unknown scaling ", Quote(feed.scaling()), ". ",
         Suggest(feed.scaling(), spec.scalings));
  }
}

// The weight that a data layer's ids pick rows of, or nothing.
std::string TableOf(const Graph& graph, const FeedChoice& choice) {
  const std::set<std::string> pick_rows = {"text", "ids", "words", "tokens"};
  if (!pick_rows.contains(choice.config.encoder()) || !IsModelInput(graph.KindOf(choice.node)))
    return "";
  const std::vector<Graph::Use>& uses = graph.node(choice.node).uses;
  return uses.empty() ? "" : graph.node(uses[0].node).inputs[uses[0].input].parameter;
}

// Layers that share a table need one vocabulary, so each is fitted on the columns of all, with the
// settings of the first.
FeedConfig WithSharers(const Graph& graph, const FeedChoice& own,
                       const std::vector<FeedChoice>& choices) {
  if (TableOf(graph, own).empty()) return own.config;
  std::optional<FeedConfig> joint;
  for (const FeedChoice& other : choices) {
    if (TableOf(graph, other) != TableOf(graph, own)) continue;
    if (!joint) {
      joint = other.config;
      continue;
    }
    if (other.config.encoder() != joint->encoder() || ChangedFields(other.config).size() > 3) {
      Fail(other.where, "it shares a table with ", Quote(joint->layer()),
           ", so it takes that feed's encoder and settings. Give it only the encoder.");
    }
    joint->mutable_column()->MergeFrom(other.config.column());
  }
  return *joint;
}

// The feeds that have to keep the same buckets as feed `own`, since they share its tables; or none,
// if it has to keep all.
std::vector<size_t> BucketSharers(const Graph& graph, const std::vector<FeedConfig>& joints,
                                  size_t own) {
  std::vector<size_t> feeds;
  for (const int node : TableSharers(graph, graph.data_nodes()[own])) {
    feeds.push_back(std::ranges::find(graph.data_nodes(), node) - graph.data_nodes().begin());
    const FeedConfig& other = joints[feeds.back()];
    const bool is_alike =
        other.encoder() == "categories"
            ? joints[own].encoder() == "categories" && other.buckets() == joints[own].buckets()
            : other.layer() == joints[own].layer();
    if (!is_alike) return {};
  }
  return feeds;
}

int CountRowsWithNoLabel(const DataSlot& slot, const Dataset::Part& part, const Dataset& data) {
  if (!IsLabel(slot.kind) || slot.kind == InputKind::kLabelSet) return 0;
  const Rows& rows = part.rows;
  int count = 0;
  for (int row = 0, queries = 0; rows.form != Form::kDense && row < rows.count; ++row) {
    if (part.once_a_query && data.queries[row] != queries) continue;
    ++queries;
    const bool has_none = rows.form == Form::kIds
                              ? rows.ids[row] == Rows::kUnknownId
                              : rows.row_starts[row] == rows.row_starts[row + 1];
    count += has_none ? 1 : 0;
  }
  return count;
}

void CountUnknownLabels(const Network& network, Dataset& data) {
  const bool has_queries = network.graph().takes_sequences() && !data.queries.empty();
  for (size_t i = 0; i < data.parts.size(); ++i) {
    if (!data.parts[i]) continue;
    const Dataset::Part& part = *data.parts[i];
    const int count = CountRowsWithNoLabel(network.data()[i], part, data);
    if (count <= data.num_unknown_labels) continue;
    data.num_unknown_labels = count;
    data.labels_steps = part.has_sequence_cells() || (has_queries && !part.once_a_query);
  }
}

int FileRowOf(const Dataset::Part& part, int row) {
  if (!part.has_sequence_cells()) return row;
  const std::vector<int>& starts = part.rows.sequence_starts;
  return static_cast<int>(std::ranges::upper_bound(starts, row) - starts.begin()) - 1;
}

}  // namespace

bool NeedsWholeData(const Config& config, const Graph& graph) {
  const DataConfig& data = config.proto.data_config();
  return graph.matcher() || (data.has_split_by_time() && data.valid_data().empty());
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
    if (feed.has_encoder()) CheckSettings(feed, BlameFeed(config, i));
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
  } else if (data.shuffle_buffer() > 0 && NeedsWholeData(config, graph)) {
    Fail(where, graph.matcher() ? "a recommender" : "split_by_time",
         " needs all the rows at once, so they cannot be streamed. Remove shuffle_buffer.");
  }
  if (!graph.matcher() && (data.has_user_data() || data.has_item_data())) {
    Fail(config.source.At("data_config"),
         "user_data and item_data are only for a model with a sampled cost. Remove them.");
  }
}

FittedFeeds FitFeeds(const Config& config, const Graph& graph, const Table& table, Stream* stream,
                     KeptBuckets kept, const CpuDevice& host) {
  const std::vector<FeedChoice> choices = ChooseFeeds(config, graph, table, host);
  std::vector<FeedConfig> joints;
  FittedFeeds feeds;
  for (const FeedChoice& choice : choices) {
    CheckSettings(choice.config, choice.where);
    const FeedConfig& joint = joints.emplace_back(WithSharers(graph, choice, choices));
    FittedFeed& fitted = feeds.emplace_back();
    fitted.set_layer(choice.config.layer());
    *fitted.mutable_column() = choice.config.column();
    fitted.set_encoder(joint.encoder());
    fitted.set_sequence(graph.takes_sequences() || !table.queries.empty());
    *fitted.mutable_settings() = joint;
    fitted.mutable_settings()->clear_column();
    fitted.mutable_settings()->clear_vocabulary_file();
    ReadVocabularyFile(joint, choice.where, fitted);
  }

  const auto encoder = [&](size_t i) -> const EncoderSpec& {
    return EncoderRegistry::Find(joints[i].encoder(), "");
  };
  std::vector<std::vector<size_t>> sharers(feeds.size());
  for (size_t i = 0; kept == KeptBuckets::kUsed && i < feeds.size(); ++i)
    sharers[i] = BucketSharers(graph, joints, i);
  const auto call = [&](size_t i, const Table& piece) {
    return FitCall{graph, choices[i].node,    joints[i], choices[i].where, piece,
                   host,  !sharers[i].empty()};
  };
  std::vector<Tally> tallies(feeds.size());
  const auto count = [&](const Table& piece) {
    for (size_t i = 0; i < feeds.size(); ++i) {
      tallies[i].rows += piece.num_rows;
      if (encoder(i).count) encoder(i).count(call(i, piece), tallies[i]);
      if (!stream) continue;
      RequireRoom(4.0 * static_cast<double>(tallies[i].buckets.Bytes()),
                  choices[i].where + "counting the buckets that it uses", "Use fewer buckets.");
      RequireRoom(4.0 * static_cast<double>(tallies[i].names.Bytes()),
                  choices[i].where + "counting its distinct words or ids",
                  "Hash categories with buckets, or leave out a column that never repeats.");
    }
  };
  stream ? stream->Scan(count) : count(table);
  for (Tally& tally : tallies)
    tally = MergeValues(stream ? stream->readers() : Ranks::Alone(), std::move(tally));
  for (size_t i = 0; i < feeds.size(); ++i) {
    for (const size_t other : sharers[i]) {
      if (other != i) tallies[i].buckets.Include(tallies[other].buckets);
    }
    encoder(i).fit(call(i, table), tallies[i], feeds[i]);
  }
  return feeds;
}

std::vector<FeedIndex> IndicesOf(const FittedFeeds& feeds) {
  return std::vector<FeedIndex>(feeds.begin(), feeds.end());
}

std::map<std::string, Shape> ShapesOf(const FittedFeeds& feeds) {
  std::map<std::string, Shape> shapes;
  for (const FittedFeed& feed : feeds) {
    const Form form = feed.form() == FittedFeed::DENSE ? Form::kDense
                      : feed.form() == FittedFeed::IDS ? Form::kIds
                                                       : Form::kSparse;
    const float unit = feed.encoder() == "targets" && !feed.scale().empty() ? 1 / feed.scale(0) : 1;
    shapes[feed.layer()] = {feed.width(),
                            form,
                            feed.sequence(),
                            {feed.class_counts().begin(), feed.class_counts().end()},
                            unit};
  }
  return shapes;
}

Dataset Encode(const Network& network, const FittedFeeds& feeds, Table table,
               const std::vector<int>& targets, std::span<const FeedIndex> indices,
               const CpuDevice& host) {
  const std::vector<bool> needed = network.graph().Upstream(targets);
  Dataset data{.path = table.path, .num_rows = table.num_rows, .queries = std::move(table.queries)};
  data.parts.resize(feeds.size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    const DataSlot& slot = network.data()[i];
    const EncoderSpec& encoder =
        EncoderRegistry::Find(feeds[i].encoder(), "the model has the unknown encoder");
    if (!needed[slot.node] || encoder.encode == nullptr) continue;
    const bool alone = std::ranges::count(feeds, feeds[i].encoder(), &FittedFeed::encoder) == 1;
    std::optional<FeedIndex> built;
    const FeedIndex& index = indices.empty() ? built.emplace(feeds[i]) : indices[i];
    const Dataset::Part& part = data.parts[i].emplace(
        encoder.encode({feeds[i], slot, table, alone, index.classes, index.buckets, host}));
    if (const auto bad = FindBadRow(slot, part.rows, /*allow_unknown_ids=*/true))
      Fail(table.At(FileRowOf(part, bad->row)), bad->problem);
  }
  MatchPartsToLayers(network, needed, table, data);
  CountUnknownLabels(network, data);
  data.lines = std::move(table.lines);
  data.notes = std::move(table.notes);
  return data;
}

}  // namespace paddle_mini
