#include "model/model.h"

#include <algorithm>

#include "data/data_checks.h"
#include "data/features/fitting.h"
#include "data/recommender/ratings.h"
#include "model/model_file.h"
#include "model/positions.h"
#include "model/row_weighing.h"
#include "model/search/text_preprocessor.h"

namespace paddle_mini {
namespace {

// Other files are read by these names, even if they have no header.
void RememberColumns(const std::vector<std::string>& own, const Schema& schema, DataConfig& data) {
  data.mutable_columns()->Assign(own.begin(), own.end());
  if (const std::string& label = schema.ColumnOf(ColumnSchema::LABEL); !label.empty())
    data.set_label_column(label);
}

}  // namespace

Source OpenTrainingData(const Config& config, const Graph& graph, const CpuDevice& host,
                        Ranks& ranks) {
  const DataConfig& data = config.proto.data_config();
  const bool holds = data.has_shuffle_buffer() || !WhatNeedsWholeData(config, graph).empty();
  const Hold hold = data.shuffle_buffer() > 0 ? Hold::kNever
                    : holds                   ? Hold::kAlways
                                              : Hold::kIfItFits;
  return OpenSource(config, graph.takes_sequences(), data.train_data(), hold, host, ranks);
}

Blueprint DrawBlueprint(const Config& config, Source& data, const Schema* earlier,
                        const CpuDevice& host) {
  Config fitted = config;
  FeedPositions(fitted);
  FeedRowWeights(data.table, fitted);
  Graph graph(fitted);
  if (DataConfig& settings = *fitted.proto.mutable_data_config(); graph.matcher()) {
    FindUsualColumns(data.table, settings);
    if (settings.has_min_rating()) data.table.Find(settings.rating_column(), "min_rating");
    DropLowRatings(settings, data.table);
  }
  // A run that began in the first release resumes with the same rows.
  const bool is_untyped = earlier && earlier->untyped();
  const Weighing weighing = is_untyped ? Weighing() : WeighingOf(fitted, graph, data.table);
  if (!weighing.keeps_sequences_whole) data.DropWeightless(weighing);
  const std::vector<std::string> own_columns = OwnColumnsOf(data.table);
  SideTables sides(fitted, /*by_value=*/!is_untyped);
  sides.JoinTo(data.table);
  Reading reading =
      InferReading(fitted, graph, data, {RecommenderRoles(fitted, graph), earlier}, host);
  if (weighing.keeps_sequences_whole) data.DropWeightless(weighing);
  reading.weight_column = weighing.column;
  if (data.table.user_named)
    RememberColumns(own_columns, reading.schema, *fitted.proto.mutable_data_config());
  return {std::move(fitted), std::move(graph), std::move(reading), std::move(sides)};
}

HeldOut HoldOut(const Blueprint& blueprint, const Source& data) {
  const DataConfig& config = blueprint.config.proto.data_config();
  const Schema& schema = blueprint.reading.schema;
  std::vector<ClassColumn> classes;
  for (const FeedChoice& feed : blueprint.reading.feeds) {
    if (schema.untyped() || EncoderOf(feed.config).reads != EncoderSpec::Reads::kNames) continue;
    for (const std::string& name : feed.config.column()) {
      const ColumnSchema::Role role = schema[name].role();
      // Whoever splits by a column wants to see how the model does on values that it never saw.
      const bool is_id =
          !config.has_split_by() && (role == ColumnSchema::USER || role == ColumnSchema::ITEM);
      if (is_id || (role == ColumnSchema::LABEL && !SameName(name, config.split_by())))
        classes.push_back(
            {name, blueprint.graph.KindOf(feed.node) == InputKind::kLabelSet, !is_id});
    }
  }
  return HoldOut(config, schema, data, classes, blueprint.config.proto.seed());
}

Model FitModel(const Blueprint& blueprint, Source& data, Device& device, const CpuDevice& host,
               Notes* notes) {
  const auto& [config, graph, reading, sides] = blueprint;
  // Legacy's files of weights cannot say which buckets they have rows for.
  const std::string& start = config.proto.init_model_path();
  const KeptBuckets kept =
      start.empty() || IsModelFile(start) ? KeptBuckets::kUsed : KeptBuckets::kAll;
  Notes unread;
  FittedFeeds feeds = FitFeeds(graph, reading, data, kept, host, notes ? *notes : unread);
  std::optional<Interactions> interactions =
      FitInteractions(graph, reading, feeds, data.table, sides);
  Network network(graph, ShapesOf(feeds), device);
  CheckHistoryTower(HistoryUse(config.proto.data_config(), feeds, network), network);
  return {config, std::move(feeds), std::move(network),
          {},     reading.schema,   std::move(interactions)};
}

Model FitModel(const Config& config, Source& data, Device& device, const CpuDevice& host) {
  return FitModel(DrawBlueprint(config, data, nullptr, host), data, device, host);
}

Source OpenTestData(const Model& model, const std::string& name, const CpuDevice& host,
                    Ranks& ranks) {
  const DataConfig& data = model.config.proto.data_config();
  const bool holds =
      model.interactions || (data.has_shuffle_buffer() && data.shuffle_buffer() == 0);
  Source source = OpenSource(model.config, model.network.graph().takes_sequences(), name,
                             holds ? Hold::kAlways : Hold::kIfItFits, host, ranks);
  PrepareTestData(model, source);
  return source;
}

void PrepareTestData(const Model& model, Source& source) {
  if (model.interactions) DropLowRatings(model.config.proto.data_config(), source.table);
  GroupQueries(model.schema, source);
}

std::shared_ptr<const Preprocessor> PreprocessorOf(const Model& model,
                                                   const std::vector<int>& targets,
                                                   Purpose purpose) {
  const bool is_imported = model.network.graph().objective_nodes().empty() &&
                           model.feeds.size() == 1 && model.feeds[0].settings().has_word_piece();
  if (is_imported && TextPreprocessor::Suits(model, targets))
    return std::make_shared<TextPreprocessor>(model, targets, "text");
  if (!model.interactions)
    return std::make_shared<Preprocessor>(model.schema, model.feeds, model.network, targets);
  return std::make_shared<PairPreprocessor>(model.config.proto.data_config(), model.schema,
                                            model.feeds, model.network, targets,
                                            *model.interactions, purpose);
}

}  // namespace paddle_mini
