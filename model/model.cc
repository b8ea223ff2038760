#include "model/model.h"

#include <algorithm>

#include "model/model_file.h"

namespace paddle_mini {

Model FitModel(const Config& config, Graph graph, Table& table, Device& device, Stream* stream,
               const CpuDevice& host) {
  Config fitted = config;
  DataConfig& data = *fitted.proto.mutable_data_config();
  const std::vector<std::string> own_columns = table.names;
  const SideTables sides(config);
  sides.JoinTo(data, table);
  // Legacy's files of weights cannot say which buckets they have rows for.
  const std::string& start = config.proto.init_model_path();
  const KeptBuckets kept =
      start.empty() || IsModelFile(start) ? KeptBuckets::kUsed : KeptBuckets::kAll;
  FittedFeeds feeds = FitFeeds(config, graph, table, stream, kept, host);
  if (table.user_named) {
    // Other files are read by these names, even if they have no header.
    data.mutable_columns()->Assign(own_columns.begin(), own_columns.end());
    const auto is_label = [&](int node) {
      return IsLabel(graph.KindOf(node)) && graph.KindOf(node) != InputKind::kNegatives;
    };
    const auto label = std::ranges::find_if(graph.data_nodes(), is_label);
    if (label != graph.data_nodes().end())
      data.set_label_column(feeds[label - graph.data_nodes().begin()].column(0));
  }
  std::optional<Interactions> interactions;
  if (graph.matcher()) interactions = FitInteractions(data, graph, feeds, table, sides);
  Network network(std::move(graph), ShapesOf(feeds), device);
  return {std::move(fitted), std::move(feeds), std::move(network), {}, std::move(interactions)};
}

Source OpenTrainingData(const Config& config, const Graph& graph, const CpuDevice& host,
                        Ranks& ranks) {
  const DataConfig& data = config.proto.data_config();
  const bool holds = data.has_shuffle_buffer() || NeedsWholeData(config, graph);
  const Hold hold = data.shuffle_buffer() > 0 ? Hold::kNever
                    : holds                   ? Hold::kAlways
                                              : Hold::kIfItFits;
  return OpenSource(config, graph, data.train_data(), hold, host, ranks);
}

Source OpenTestData(const Model& model, const std::string& name, const CpuDevice& host,
                    Ranks& ranks) {
  const DataConfig& data = model.config.proto.data_config();
  const bool holds =
      model.interactions || (data.has_shuffle_buffer() && data.shuffle_buffer() == 0);
  return OpenSource(model.config, model.network.graph(), name,
                    holds ? Hold::kAlways : Hold::kIfItFits, host, ranks);
}

Dataset Encode(const Model& model, Table table, const std::vector<int>& targets, Purpose purpose,
               const CpuDevice& host, std::span<const FeedIndex> indices) {
  const Graph& graph = model.network.graph();
  if (model.interactions) {
    model.interactions->users.JoinTo(table);
    model.interactions->items.JoinTo(table);
  }
  if (!model.interactions || !graph.Upstream(targets)[*graph.matcher()])
    return Encode(model.network, model.feeds, std::move(table), targets, indices, host);
  return EncodeInteractions(model.network, model.feeds, *model.interactions, std::move(table),
                            targets, purpose);
}

std::function<Dataset(Table)> PieceEncoder(const Model& model, std::vector<int> targets,
                                           Purpose purpose, const CpuDevice& host) {
  return [&model, &host, targets = std::move(targets), purpose,
          indices =
              std::make_shared<const std::vector<FeedIndex>>(IndicesOf(model.feeds))](Table table) {
    return Encode(model, std::move(table), targets, purpose, host, *indices);
  };
}

}  // namespace paddle_mini
