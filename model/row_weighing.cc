#include "model/row_weighing.h"

#include <glog/logging.h>

#include "data/io/side_files.h"
#include "paddle_mini/graph/row_weights.h"

namespace paddle_mini {
namespace {

// The data layer that is a factor of every cost, if there is one.
std::optional<int> CommonWeightLayer(const Graph& graph) {
  if (graph.row_weights()) return graph.row_weights();
  std::optional<int> common;
  for (const int cost : graph.objective_nodes()) {
    const int last = graph.node(cost).inputs.back().node;
    if (!graph.node(cost).weighted || !graph.node(last).is_data() || common.value_or(last) != last)
      return std::nullopt;
    common = last;
  }
  return common;
}

// The index of the column that a weight layer reads as plain numbers, if it does.
std::optional<int> ColumnOfWeightLayer(const DataConfig& data, const Table& table,
                                       const std::string& layer) {
  const auto feed = std::ranges::find(data.feeds(), layer, &FeedConfig::layer);
  const bool is_listed = feed != data.feeds().end();
  if (is_listed && feed->has_encoder() && EncoderOf(*feed).reads != EncoderSpec::Reads::kNumbers)
    return std::nullopt;
  return table.IndexOf(is_listed && !feed->column().empty() ? feed->column(0)
                                                            : WeightColumnOf(data, table, layer));
}

}  // namespace

bool ReadsWholeSequences(const Graph& graph) {
  return graph.takes_sequences() && !graph.matcher() &&
         std::ranges::none_of(graph.data_nodes(), [&](int node) {
           return graph.KindOf(node) == InputKind::kRelevance;
         });
}

void FeedRowWeights(const Table& table, Config& config) {
  DataConfig& data = *config.proto.mutable_data_config();
  const std::string column = WeightColumnOf(data, table);
  if (column.empty()) return;
  const auto reads_them = [&](const std::string& layer) {
    return ColumnOfWeightLayer(data, table, layer) == table.IndexOf(column);
  };
  if (const std::optional<std::string> layer = AddRowWeights(config, Graph(config), reads_them)) {
    FeedConfig& feed = *data.add_feeds();
    feed.set_layer(*layer);
    feed.add_column(column);
  }
}

Weighing WeighingOf(const Config& config, const Graph& graph, const Table& table) {
  const std::optional<int> layer = CommonWeightLayer(graph);
  const std::optional<int> column =
      layer ? ColumnOfWeightLayer(config.proto.data_config(), table, graph.node(*layer).name)
            : std::nullopt;
  return {column ? table.names[*column] : "", ReadsWholeSequences(graph)};
}

Weighing WeighingOf(const Model& model, const Table& table) {
  const Graph& graph = model.network.graph();
  const std::optional<int> layer = graph.row_weights();
  if (!layer) return {};
  const FittedFeed& feed = model.feeds[model.network.node(*layer).slot];
  if (feed.column_size() != 1) return {};
  return {table.IndexOf(feed.column(0)) ? feed.column(0) : kWeightFileColumn,
          ReadsWholeSequences(graph)};
}

std::optional<Model> WithRowWeights(const Model& model, const Table& table) {
  const std::string column = WeightColumnOf(DataConfig(), table);
  if (column.empty() || !model.schema.ColumnOf(ColumnSchema::WEIGHT).empty()) return std::nullopt;
  Config config = model.config;
  const std::optional<std::string> layer =
      AddRowWeights(config, model.network.graph(), [](const std::string&) { return false; });
  if (!layer) return std::nullopt;
  // No cost has to wait for layers that come first, so the parameters keep their order.
  auto& layers = *config.proto.mutable_model_config()->mutable_layers();
  std::rotate(layers.pointer_begin(), layers.pointer_begin() + model.network.graph().num_nodes(),
              layers.pointer_end());
  const Graph graph(config);
  FittedFeed weights;
  weights.set_layer(*layer);
  weights.add_column(column);
  weights.set_encoder("targets");
  weights.set_width(1);
  weights.set_sequence(model.feeds[0].sequence());
  FittedFeeds feeds;
  for (const int node : graph.data_nodes()) {
    const auto found = std::ranges::find(model.feeds, graph.node(node).name, &FittedFeed::layer);
    feeds.push_back(found == model.feeds.end() ? weights : *found);
  }
  ColumnSchema type;
  type.set_name(column);
  type.set_type(ColumnSchema::NUMBER);
  type.set_role(ColumnSchema::WEIGHT);
  Model weighed{config, feeds,        Network(graph, ShapesOf(feeds), model.network.device()),
                {},     model.schema, model.interactions};
  weighed.schema.Put(std::move(type));
  CHECK(std::ranges::equal(weighed.network.parameters(), model.network.parameters(), {},
                           &Parameter::name, &Parameter::name));
  return weighed;
}

double MeanRowWeight(const Model& model) {
  const std::optional<int> layer = model.network.graph().row_weights();
  if (!layer) return 1;
  const FittedFeed& feed = model.feeds[model.network.node(*layer).slot];
  return feed.mean_weight() > 0 ? feed.mean_weight() : 1;
}

}  // namespace paddle_mini
