#include "trainer/model.h"

#include <algorithm>
#include <set>

#include "paddle_mini/row_layout.h"

namespace paddle_mini {

Model FitModel(const Config& config, Graph graph, Table& table, Device& device, Stream* stream) {
  Config fitted = config;
  DataConfig& data = *fitted.proto.mutable_data_config();
  const std::vector<std::string> own_columns = table.names;
  const SideTables sides(config);
  sides.JoinTo(data, table);
  FittedFeeds feeds = FitFeeds(config, graph, table, stream);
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

Source OpenTrainingData(const Config& config, const Graph& graph, Ranks& ranks) {
  const DataConfig& data = config.proto.data_config();
  const Hold hold = data.shuffle_buffer() > 0       ? Hold::kNever
                    : NeedsWholeData(config, graph) ? Hold::kAlways
                                                    : Hold::kIfItFits;
  return OpenSource(config, data.train_data(), hold, ranks);
}

Source OpenTestData(const Model& model, const std::string& name, Ranks& ranks) {
  return OpenSource(model.config, name, model.interactions ? Hold::kAlways : Hold::kIfItFits,
                    ranks);
}

Dataset Encode(const Model& model, Table table, const std::vector<int>& targets, Purpose purpose,
               std::span<const Vocabulary> vocabularies) {
  const Graph& graph = model.network.graph();
  if (model.interactions) {
    model.interactions->users.JoinTo(table);
    model.interactions->items.JoinTo(table);
  }
  if (!model.interactions || !graph.Upstream(targets)[*graph.matcher()])
    return Encode(model.network, model.feeds, std::move(table), targets, vocabularies);
  return EncodeInteractions(model.network, model.feeds, *model.interactions, std::move(table),
                            targets, purpose);
}

std::function<Dataset(Table)> PieceEncoder(const Model& model, std::vector<int> targets,
                                           Purpose purpose) {
  return
      [&model, targets = std::move(targets), purpose,
       vocabularies = std::make_shared<const std::vector<Vocabulary>>(VocabulariesOf(model.feeds))](
          Table table) { return Encode(model, std::move(table), targets, purpose, *vocabularies); };
}

const FittedFeed* LabelOf(const Model& model, int node) {
  const Graph& graph = model.network.graph();
  std::vector<int> costs = {node};
  for (const Graph::Use use : graph.node(node).uses) costs.push_back(use.node);
  for (const int cost : costs) {
    for (const Graph::Input& input : graph.node(cost).inputs) {
      const int slot = model.network.node(input.node).slot;
      if (IsLabel(input.spec->kind) && slot >= 0) return &model.feeds[slot];
    }
  }
  // Ids are chosen from scores, which a cost may have trained.
  const bool chooses_ids = model.network.node(node).ids_per_row > 0;
  return chooses_ids ? LabelOf(model, graph.node(node).inputs[0].node) : nullptr;
}

int PredictionNode(const Config& config, const Graph& graph) {
  if (config.proto.has_prediction_layer()) {
    return graph.Find(config.proto.prediction_layer(), config.source.At("prediction_layer"));
  }
  if (graph.config().has_prediction_layer()) {
    return graph.Find(graph.config().prediction_layer(),
                      config.source.At("model_config.prediction_layer"));
  }
  std::set<int> scored;
  for (const int cost : graph.objective_nodes()) {
    const std::vector<Graph::Input>& inputs = graph.node(cost).inputs;
    // A cost with weights of its own holds the classifier, a sampled one scores the pair, and one
    // with a transcript decodes it.
    const bool predicts =
        graph.matcher() == cost || std::ranges::any_of(inputs, [](const Graph::Input& input) {
          return IsTranscript(*input.spec);
        });
    for (const Graph::Input& input : inputs) {
      if (IsModelInput(input.spec->kind))
        scored.insert(input.spec->has_parameter || predicts ? cost : input.node);
    }
  }
  // Legacy's configs for inference have no cost.
  if (scored.empty() && graph.config().output_layer_names_size() == 1)
    return graph.Find(graph.config().output_layer_names(0), "");
  if (scored.size() == 1) return *scored.begin();
  std::vector<std::string> names;
  names.reserve(scored.size());
  for (const int node : scored) names.push_back(Quote(graph.node(node).name));
  Fail(config.source.At(), "it is not clear what to predict, as the costs score ",
       names.empty() ? "nothing" : Join(names, " and "),
       ". Give --output_layer, or set prediction_layer in the config.");
}

}  // namespace paddle_mini
