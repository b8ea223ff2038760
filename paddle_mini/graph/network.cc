#include "paddle_mini/graph/network.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "paddle_mini/config/config.h"
#include "paddle_mini/graph/node_builder.h"

namespace paddle_mini {
namespace {

bool LooksUp(const Graph& graph, Graph::Use use) {
  return graph.node(use.node).inputs[use.input].spec->looks_up;
}

// Legacy records an image's size on the layers that pass it on. So any layer may give one, and it
// has to agree with what the layer outputs.
void SettleImage(const Graph& graph, int node, ImageSize first_input, Shape& shape) {
  const LayerConfig& config = graph.config().layers(graph.node(node).config_index);
  const uint64_t height = config.height(), width = config.width();
  const auto is = [&](ImageSize size) {
    return std::cmp_equal(size.height, height) && std::cmp_equal(size.width, width);
  };
  if (is({})) return;
  const std::string found =
      Cat(graph.Blame(node, "height"), "height and width are ", height, " and ", width, ", but ");
  if (shape.image.height > 0 && !is(shape.image)) {
    Fail(found, "its output is ", shape.image.height, " by ", shape.image.width,
         ". Leave them out.");
  }
  const bool in_range = std::min(height, width) > 0 && std::max(height, width) <= Graph::kMostWidth;
  if (in_range && shape.width % (height * width) == 0) {
    shape.image = {static_cast<int>(height), static_cast<int>(width)};
  } else if (!is(first_input)) {
    Fail(found, "its ", shape.width,
         " values per row are not a whole number of channels of that size. Correct ",
         "them, or leave them out.");
  }
}

// The shape of a data layer that no data describes.
Shape AssumedShape(const Graph& graph, int index) {
  const Graph::Node& node = graph.node(index);
  const InputKind kind = graph.KindOf(index);
  const std::string& form = node.options.Text("form");
  Shape shape{.sequence = graph.takes_sequences()};
  const bool picks_rows =
      std::ranges::any_of(node.uses, [&](Graph::Use use) { return LooksUp(graph, use); });
  if (form == "sparse" || (form == "auto" && kind == InputKind::kLabelSet)) {
    shape.form = Form::kSparse;
  } else if (form == "ids" || (form == "auto" && (picks_rows || kind >= InputKind::kBinaryLabel))) {
    shape.form = Form::kIds;
  }
  return shape;
}

void ApplyConfig(const ParameterConfig& config, Parameter& parameter) {
  const std::set<std::string> unsupported = {"is_sparse", "format", "update_hooks", "need_compact",
                                             "num_batches_regularization"};
  for (const std::string& field : ChangedFields(config)) {
    if (unsupported.contains(field)) Fail(parameter.where, field, " is not supported. Remove it.");
  }
  if (config.has_size() && config.size() != static_cast<uint64_t>(parameter.size())) {
    Fail(parameter.where, "size is ", config.size(), ", but its layer needs ", parameter.rows,
         " x ", parameter.cols, " = ", parameter.size(), ". Leave the size out.");
  }
  const auto not_negative = [&](std::string_view field, double value) {
    if (!(value >= 0 && std::isfinite(static_cast<float>(value)))) {
      Fail(parameter.where, field, " is ", value, ", but needs to be a finite number, 0 or more.");
    }
    return static_cast<float>(value);
  };
  if (config.initial_strategy() != 0 && config.initial_strategy() != 1) {
    Fail(parameter.where, "initial_strategy is ", config.initial_strategy(),
         ", but needs 0 (normal) or 1 (uniform).");
  }
  if (config.has_initial_strategy() || config.has_initial_std())
    parameter.initial_uniform = config.initial_strategy() == 1;
  if (config.has_initial_mean()) parameter.initial_mean = static_cast<float>(config.initial_mean());
  not_negative("the size of initial_mean", std::abs(config.initial_mean()));
  if (config.has_initial_std())
    parameter.initial_std = not_negative("initial_std", config.initial_std());
  parameter.is_static |= config.is_static();
  parameter.learning_rate = not_negative("learning_rate", config.learning_rate());
  if (config.has_momentum()) parameter.momentum = not_negative("momentum", config.momentum());
  if (config.has_decay_rate()) parameter.decay = not_negative("decay_rate", config.decay_rate());
  parameter.decay_l1 = not_negative("decay_rate_l1", config.decay_rate_l1());
  parameter.clipping =
      not_negative("gradient_clipping_threshold", config.gradient_clipping_threshold());
  if (config.has_sparse_update()) parameter.by_rows = config.sparse_update();
  if (parameter.by_rows && !parameter.read_by_rows) {
    Fail(parameter.where,
         "sparse_update needs a parameter that is only read by ids or sparse rows. Remove it.");
  }
}

}  // namespace

Network::Network(Graph graph, const std::map<std::string, Shape>& data_shapes, Device& device)
    : device_(&device), graph_(std::move(graph)), nodes_(graph_.num_nodes()) {
  for (const int node : graph_.data_nodes()) AddDataSlot(node, data_shapes);
  for (int i = 0; i < graph_.num_nodes(); ++i) {
    if (graph_.node(i).is_data()) continue;
    NodeBuilder(*this, i).Build();
    const std::vector<Graph::Input>& inputs = graph_.node(i).inputs;
    SettleImage(graph_, i, inputs.empty() ? ImageSize() : nodes_[inputs[0].node].shape.image,
                nodes_[i].shape);
  }
  for (DataSlot& slot : data_) {
    Shape& shape = nodes_[slot.node].shape;
    shape.width = std::max(shape.width, 1);  // Only a layer that feeds nothing has none by now.
    slot.shape = shape;
    // Legacy configs give a label size 1 to mean one id a row.
    const bool unbounded = shape.form == Form::kIds && shape.width == 1 && !IsModelInput(slot.kind);
    slot.rules.push_back({.kind = InputKind::kFeatures,
                          .owner = Cat(graph_.Describe(slot.node), " of size ", shape.width),
                          .num_ids = unbounded ? std::numeric_limits<int>::max() : shape.width});
  }
  ApplyParameterConfigs();
}

void Network::AddDataSlot(int node, const std::map<std::string, Shape>& data_shapes) {
  const Graph::Node& config = graph_.node(node);
  const auto given = data_shapes.find(config.name);
  Shape shape = given == data_shapes.end() ? AssumedShape(graph_, node) : given->second;
  const bool one_id_a_row = config.size == 1 && shape.form == Form::kIds;
  if (shape.width == 0) {
    // A binary label of size 2 counts its classes, not its columns.
    const bool two_classes = config.size == 2 && graph_.KindOf(node) == InputKind::kBinaryLabel;
    shape.width = two_classes && shape.form == Form::kDense ? 1 : config.size;
  } else if (config.size != 0 && config.size != shape.width && !one_id_a_row) {
    Fail(graph_.Blame(node, "size"), "size is ", config.size, ", but its data has width ",
         shape.width, ". Leave the size out to take the data's.");
  }
  SettleImage(graph_, node, {}, shape);
  const bool is_model_input = std::ranges::any_of(config.uses, [&](Graph::Use use) {
    return IsModelInput(graph_.node(use.node).inputs[use.input].spec->kind);
  });
  nodes_[node].shape = std::move(shape);
  nodes_[node].slot = static_cast<int>(data_.size());
  DataSlot& slot = data_.emplace_back();
  slot.node = node;
  slot.name = config.name;
  slot.kind = graph_.KindOf(node);
  slot.is_model_input = is_model_input;
  slot.allows_no_id =
      std::ranges::all_of(config.uses, [&](Graph::Use use) { return LooksUp(graph_, use); });
}

void Network::ApplyParameterConfigs() {
  std::vector<std::string> names;
  names.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) names.push_back(parameter.name);
  std::set<std::string> seen;
  for (int i = 0; i < graph_.config().parameters_size(); ++i) {
    const ParameterConfig& config = graph_.config().parameters(i);
    const std::string where = Cat(graph_.source().At(Cat("model_config.parameters[", i, "]")),
                                  "parameter ", Quote(config.name()), ": ");
    const auto parameter = std::ranges::find(parameters_, config.name(), &Parameter::name);
    if (parameter == parameters_.end())
      Fail(where, "no layer uses it. ", Suggest(config.name(), names));
    if (!seen.insert(config.name()).second) Fail(where, "it is listed twice. Merge the two.");
    parameter->where = where;
    ApplyConfig(config, *parameter);
  }
}

ModelConfig Network::Resolved() const {
  ModelConfig model = graph_.config();
  model.clear_layers();
  model.clear_input_layer_names();
  for (int i = 0; i < graph_.num_nodes(); ++i) {
    const Graph::Node& node = graph_.node(i);
    LayerConfig& layer = *model.add_layers() = graph_.config().layers(node.config_index);
    layer.set_size(nodes_[i].shape.width);
    if (layer.inputs_size() == 0) {
      for (const Graph::Input& input : node.inputs) {
        LayerInputConfig& entry = *layer.add_inputs();
        entry.set_input_layer_name(graph_.node(input.node).name);
        if (!input.parameter.empty()) entry.set_input_parameter_name(input.parameter);
      }
    }
    if (!node.bias.empty()) layer.set_bias_parameter_name(node.bias);
    layer.clear_input();
    layer.clear_parameter();
    layer.clear_bias();
    if (node.is_data()) model.add_input_layer_names(node.name);
    if (!node.is_data() && node.uses.empty() && graph_.config().output_layer_names_size() == 0) {
      model.add_output_layer_names(node.name);
    }
  }
  model.clear_parameters();
  for (const Parameter& parameter : parameters_) {
    const auto& listed = graph_.config().parameters();
    const auto found = std::ranges::find(listed, parameter.name, &ParameterConfig::name);
    ParameterConfig& config = *model.add_parameters();
    if (found != listed.end()) config = *found;
    config.set_name(parameter.name);
    config.set_size(parameter.size());
    config.clear_dims();
    config.add_dims(parameter.rows);
    config.add_dims(parameter.cols);
  }
  return model;
}

}  // namespace paddle_mini
