#include "data/features/fitting.h"

#include <algorithm>

#include "data/features/encoder.h"
#include "data/features/vocabulary_file.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

// The fields that every feed may have.
bool IsWiring(const std::string& field) {
  return field == "layer" || field == "column" || field == "encoder" || field == "history";
}

// The weight that a data layer's ids pick rows of, or nothing.
std::string TableOf(const Graph& graph, const FeedChoice& choice) {
  if (!EncoderOf(choice.config).shares_vocabulary || !IsModelInput(graph.KindOf(choice.node)))
    return "";
  const std::vector<Graph::Use>& uses = graph.node(choice.node).uses;
  return uses.empty() ? "" : graph.node(uses[0].node).inputs[uses[0].input].parameter;
}

// Layers that share a table need one vocabulary, so each is fitted on the columns of all, with the
// settings of the first.
FeedConfig WithSharers(const Graph& graph, const FeedChoice& own,
                       const std::vector<FeedChoice>& choices) {
  const std::string table = TableOf(graph, own);
  if (table.empty()) return own.config;
  const auto is_setting = [](const std::string& field) { return !IsWiring(field); };
  std::optional<FeedConfig> joint;
  for (const FeedChoice& other : choices) {
    if (TableOf(graph, other) != table) continue;
    if (!joint) {
      joint = other.config;
      continue;
    }
    if (&EncoderOf(other.config) != &EncoderOf(*joint) ||
        std::ranges::any_of(ChangedFields(other.config), is_setting)) {
      Fail(other.where, "it shares a table with ", Quote(joint->layer()),
           ", so it takes that feed's encoder and settings. Give it only the encoder.");
    }
    // A history has the same items again, and they should count once.
    const bool repeats = (other.config.history() || joint->history()) &&
                         std::ranges::equal(other.config.column(), joint->column());
    if (!repeats) joint->mutable_column()->MergeFrom(other.config.column());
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
    const bool is_alike = EncoderOf(other).shares_vocabulary
                              ? other.layer() == joints[own].layer()
                              : &EncoderOf(other) == &EncoderOf(joints[own]) &&
                                    other.buckets() == joints[own].buckets();
    if (!is_alike) return {};
  }
  return feeds;
}

// Its most demanding consumer, described for a message.
std::string ConsumerOf(const Graph& graph, int node) {
  for (const Graph::Use use : graph.node(node).uses) {
    if (graph.node(use.node).inputs[use.input].spec->kind == graph.KindOf(node))
      return graph.Describe(use.node);
  }
  return graph.Describe(node);
}

void RequireRoomToCount(const Tally& tally, const std::string& where) {
  RequireRoom(4.0 * static_cast<double>(tally.buckets.Bytes()),
              where + "counting the buckets that it uses", "Use fewer buckets.");
  RequireRoom(4.0 * static_cast<double>(tally.names.Bytes()),
              where + "counting its distinct words or ids",
              "Hash categories with buckets, or leave out a column that never repeats.");
}

}  // namespace

void CheckFeedSettings(const FeedConfig& feed, const std::string& where) {
  const EncoderSpec& spec = EncoderRegistry::Find(feed.encoder(), where + "unknown encoder");
  for (const std::string& field : ChangedFields(feed)) {
    if (IsWiring(field) || std::ranges::count(spec.settings, field) > 0) continue;
    Fail(where, "the encoder ", Quote(spec.type), " does not use ", field, ". Remove it.");
  }
  if (feed.has_scaling() && std::ranges::count(spec.scalings, feed.scaling()) == 0) {
    Fail(where, "unknown scaling ", Quote(feed.scaling()), ". ",
         Suggest(feed.scaling(), spec.scalings));
  }
}

FittedFeeds FitFeeds(const Graph& graph, const Reading& reading, Source& source, KeptBuckets kept,
                     const CpuDevice& host, Notes& notes) {
  const Phase phase("fitting the features");
  const std::vector<FeedChoice>& choices = reading.feeds;
  std::vector<FeedConfig> joints;
  std::vector<std::string> consumers;
  FittedFeeds feeds;
  for (const FeedChoice& choice : choices) {
    CheckFeedSettings(choice.config, choice.where);
    const FeedConfig& joint = joints.emplace_back(WithSharers(graph, choice, choices));
    consumers.push_back(ConsumerOf(graph, choice.node));
    FittedFeed& fitted = feeds.emplace_back();
    fitted.set_layer(choice.config.layer());
    *fitted.mutable_column() = choice.config.column();
    fitted.set_encoder(joint.encoder());
    fitted.set_sequence(graph.takes_sequences() || !source.table.queries.empty());
    *fitted.mutable_settings() = joint;
    fitted.mutable_settings()->clear_column();
    fitted.mutable_settings()->clear_vocabulary_file();
    fitted.mutable_settings()->clear_history();
    if (choice.config.history()) fitted.mutable_settings()->set_history(true);
    ReadVocabularyFile(joint, choice.where, fitted);
  }

  std::vector<std::vector<size_t>> sharers(feeds.size());
  for (size_t i = 0; kept == KeptBuckets::kUsed && i < feeds.size(); ++i)
    sharers[i] = BucketSharers(graph, joints, i);
  std::vector<double> weights;  // Of the piece that is being counted.
  const auto call = [&](size_t i, Table& piece) {
    return FitCall{{piece, reading.schema, joints[i].column(), consumers[i], host, weights},
                   graph,
                   choices[i].node,
                   joints[i],
                   choices[i].where,
                   !sharers[i].empty(),
                   reading.positive_class,
                   notes};
  };
  std::vector<Tally> tallies(feeds.size());
  source.Sum(tallies, [&](Table& piece) {
    if (!reading.weight_column.empty())
      weights = ReadWeights(piece, reading.schema[reading.weight_column]);
    int64_t repeats = weights.empty() ? piece.num_rows : 0;
    for (const double weight : weights) repeats += RepeatsOf(weight);
    for (size_t i = 0; i < feeds.size(); ++i) {
      tallies[i].rows += piece.num_rows;
      tallies[i].repeats += repeats;
      if (const auto count = EncoderOf(joints[i]).count) count(call(i, piece), tallies[i]);
      if (source.stream) RequireRoomToCount(tallies[i], choices[i].where);
    }
  });
  for (size_t i = 0; i < feeds.size(); ++i) {
    for (const size_t other : sharers[i]) {
      if (other != i) tallies[i].buckets.Include(tallies[other].buckets);
    }
    EncoderOf(joints[i]).fit(call(i, source.table), tallies[i], feeds[i]);
  }
  return feeds;
}

}  // namespace paddle_mini
