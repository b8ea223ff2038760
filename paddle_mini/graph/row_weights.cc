#include "paddle_mini/graph/row_weights.h"

#include <algorithm>

#include "paddle_mini/graph/expansion.h"

namespace paddle_mini {
namespace {

// Otherwise one more input would be read as the layer's own.
bool HasRoomForWeight(const Graph::Node& cost) {
  if (cost.inputs.size() < cost.spec->inputs.size()) return false;
  return cost.weighted || cost.inputs.back().parameter.empty() ||
         std::ranges::none_of(cost.spec->inputs, &InputSpec::repeated);
}

void UseLongForm(const Graph& graph, const Graph::Node& cost, LayerConfig& layer) {
  for (const Graph::Input& input : cost.inputs) {
    LayerInputConfig& entry = *layer.add_inputs();
    entry.set_input_layer_name(graph.node(input.node).name);
    if (!input.parameter.empty()) entry.set_input_parameter_name(input.parameter);
  }
  if (!cost.bias.empty()) layer.set_bias_parameter_name(cost.bias);
  layer.clear_input();
  layer.clear_parameter();
  layer.clear_bias();
}

void WeighCost(const Graph& graph, const Graph::Node& cost, const std::string& weight,
               ModelConfig& model) {
  LayerConfig& layer = *model.mutable_layers(cost.config_index);
  const Graph::Node& last = graph.node(cost.inputs.back().node);
  // After any number of features, the short form knows a weight by the data layer before it.
  if (layer.inputs_size() == 0 && !cost.weighted && !last.is_data() &&
      std::ranges::any_of(cost.spec->inputs, &InputSpec::repeated))
    UseLongForm(graph, cost, layer);
  const bool is_short = layer.inputs_size() == 0;
  if (!cost.weighted)
    return is_short ? layer.add_input(weight) : layer.add_inputs()->set_input_layer_name(weight);

  LayerConfig& product = AppendLayer(model, Cat(cost.name, "_weight"), "scaling");
  product.set_size(1);
  product.add_input(weight);
  product.add_input(last.name);
  if (is_short) return layer.set_input(layer.input_size() - 1, product.name());
  layer.mutable_inputs()->rbegin()->set_input_layer_name(product.name());
}

}  // namespace

std::optional<std::string> AddRowWeights(
    Config& config, const Graph& graph, const std::function<bool(const std::string&)>& reads_them) {
  // A cost that feeds another counts too, or its rows would be weighed twice.
  const bool has_weights = std::ranges::any_of(graph.nodes(), [&](const Graph::Node& node) {
    if (!node.weighted) return false;
    const Graph::Node& weight = graph.node(node.inputs.back().node);
    return weight.is_data() && reads_them(weight.name);
  });
  if (has_weights || graph.row_weights() || graph.objective_nodes().empty()) return std::nullopt;
  for (const int cost : graph.objective_nodes()) {
    if (HasRoomForWeight(graph.node(cost))) continue;
    Fail(graph.Blame(cost),
         "it cannot take a weight for each row, as it would read that as one of its own inputs. "
         "Give it all its inputs, or train without weights.");
  }
  // The graph has the parts of composites, any of which may be a cost.
  ModelConfig& model = *config.proto.mutable_model_config() = graph.config();
  config.source = graph.source();
  LayerConfig& weights = AppendLayer(model, "weight", "data");
  weights.set_size(1);
  std::string name = weights.name();
  model.set_row_weights_layer(name);
  if (model.input_layer_names_size() > 0) model.add_input_layer_names(name);
  for (const int cost : graph.WithStandIns(graph.objective_nodes()))
    WeighCost(graph, graph.node(cost), name, model);
  return name;
}

}  // namespace paddle_mini
