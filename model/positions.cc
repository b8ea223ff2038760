#include "model/positions.h"

#include <algorithm>

#include "paddle_mini/base/error.h"
#include "paddle_mini/graph/expansion.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

void RequireOneScore(const Graph& graph, int cost, const std::string& where) {
  const std::vector<Graph::Input>& inputs = graph.node(cost).inputs;
  const auto is_score = [](const Graph::Input& input) { return IsModelInput(input.spec->kind); };
  const Graph::Node& score = graph.node(inputs[0].node);
  if (std::ranges::count_if(inputs, is_score) == 1 && !inputs[0].spec->has_parameter &&
      score.size <= 1 && score.activation->name != "softmax" && !score.is_cost())
    return;
  Fail(where, "position_column corrects one score per row, but ", graph.Describe(cost),
       " does not take that. Use lambda_cost, as configs/rank_table.pbtxt does, or a sigmoid "
       "under soft_binary_class_cross_entropy.");
}

// The biases have to settle before the features take the credit for them. Adam moves a weight by
// about its rate in a step, so they get a rate at which a few dozen steps will do.
void HastenBiases(const std::string& name, TrainerConfig& config) {
  constexpr double kRate = 0.1;
  const OptimizationConfig& optimizer = config.opt_config();
  auto& parameters = *config.mutable_model_config()->mutable_parameters();
  if (std::ranges::count(parameters, name, &ParameterConfig::name) > 0) return;
  ParameterConfig& biases = *parameters.Add();
  biases.set_name(name);
  biases.set_decay_rate(0);
  if (optimizer.learning_method().starts_with("adam") && optimizer.learning_rate() > 0)
    biases.set_learning_rate(std::max(kRate / optimizer.learning_rate(), 1.0));
}

}  // namespace

void FeedPositions(Config& config) {
  const std::string column = config.proto.data_config().position_column();
  if (column.empty()) return;
  const Graph graph(config);
  const auto is_fed = [](const Graph::Node& node) { return node.spec->type == "position_bias"; };
  if (std::ranges::any_of(graph.nodes(), is_fed)) return;
  const std::string where = config.source.At("data_config.position_column");
  ModelConfig& model = *config.proto.mutable_model_config() = graph.config();
  config.source = graph.source();
  const auto append = [&](const std::string& name, const std::string& type) -> LayerConfig& {
    config.source.Copy("data_config.position_column",
                       Cat("model_config.layers[", model.layers_size(), "]"));
    return AppendLayer(model, name, type);
  };

  const std::string positions = append("position", "data").name();
  if (model.input_layer_names_size() > 0) model.add_input_layer_names(positions);
  FeedConfig& feed = *config.proto.mutable_data_config()->add_feeds();
  feed.set_layer(positions);
  feed.add_column(column);
  feed.set_encoder("ids");

  for (const int cost : graph.objective_nodes()) {
    RequireOneScore(graph, cost, where);
    // An ensemble's members share the biases, and each task has its own.
    const std::string biases = Cat("_", graph.node(cost).name, ".position_bias");
    HastenBiases(biases, config.proto);
    for (const int own : graph.WithStandIns({cost})) {
      const Graph::Node& score = graph.node(graph.node(own).inputs[0].node);
      LayerConfig& shown = append(score.name + "_as_shown", "position_bias");
      shown.add_input(score.name);
      shown.add_input(positions);
      shown.add_parameter(biases);
      shown.set_stands_in_for(score.name);
      if (score.activation->name == "sigmoid") shown.set_active_type("sigmoid");
      InputName(*model.mutable_layers(graph.node(own).config_index), 0) = shown.name();
    }
  }
}

}  // namespace paddle_mini
