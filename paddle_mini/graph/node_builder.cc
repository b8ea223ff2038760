#include "paddle_mini/graph/node_builder.h"

#include <algorithm>

#include "proto/model_config.pb.h"

namespace paddle_mini {

Network::NodeBuilder::NodeBuilder(Network& network, int index)
    : network_(network),
      graph_(network.graph_),
      index_(index),
      config_(graph_.node(index)),
      node_(network.nodes_[index]) {}

void Network::NodeBuilder::Build() {
  const int count = static_cast<int>(config_.inputs.size());
  node_.shape.width = config_.is_cost() ? 1 : 0;
  for (int i = 0; i < count; ++i) node_.shape.sequence |= ShapeOf(i).sequence;
  for (int i = 0; i < count; ++i) ConnectInput(i);
  node_.layer = config_.spec->make(*this);
  if (node_.shape.width < 1)
    Reject("type", "its class gives it no width. Call setup.SetOutputWidth in the constructor.");
  FinishOutput();
}

DataSlot* Network::NodeBuilder::SlotOf(int input) const {
  const int slot = network_.nodes_[config_.inputs[input].node].slot;
  return slot < 0 ? nullptr : &network_.data_[slot];
}

// 0 if any will do.
int Network::NodeBuilder::WantedWidth(int input) const {
  const std::optional<int> partner = graph_.WidthPartner({index_, input});
  if (!partner) return graph_.DeclaredWidth({index_, input});
  // The earlier of two sets the width, unless it has none.
  const int width = *partner < input || ShapeOf(input).width == 0 ? ShapeOf(*partner).width : 0;
  if (width == 0) return 0;
  return width + config_.inputs[*partner].spec->fewer_classes -
         config_.inputs[input].spec->fewer_classes;
}

void Network::NodeBuilder::ConnectInput(int input) {
  const Graph::Input& edge = config_.inputs[input];
  const InputKind kind = edge.spec->kind;
  Shape& shape = ShapeOf(input);
  const int wanted = WantedWidth(input);
  if (shape.width == 0) shape.width = wanted;
  if (shape.width <= 0) {
    Fail(graph_.Blame(edge.node),
         "its size is unknown. Give it a size, or give the config data to fit it on.");
  }

  DataRule rule{.kind = kind, .owner = graph_.Describe(index_)};
  // Size 1 means one id a row only for a class label. A target's size counts its columns.
  const bool one_column = kind == InputKind::kTarget && shape.width == 1 && wanted > 1;
  if ((shape.form == Form::kIds && kind != InputKind::kFeatures && !one_column) ||
      (shape.form == Form::kSparse && kind == InputKind::kClassLabel)) {
    CheckIds(input, wanted, rule);
  } else if (kind == InputKind::kClassLabel) {
    RejectInput(input, "ids", "Use a data layer of class ids as this input.");
  } else if (wanted > 0 && shape.width != wanted) {
    const std::optional<int> partner = graph_.WidthPartner({index_, input});
    RejectInput(input, Cat("width ", wanted),
                partner
                    ? Cat("That is the width of ", graph_.Describe(config_.inputs[*partner].node),
                          "; change the size of one, or leave it out.")
                : SlotOf(input) ? Cat("Give that layer size ", wanted, ".")
                                : Cat("Feed it from an fc of size ", wanted, "."));
  }
  const Graph::Node& producer = graph_.node(edge.node);
  if (kind == InputKind::kProbabilities && producer.drop_rate > 0) {
    Fail(graph_.Blame(edge.node, "drop_rate"), "dropout would give ", graph_.Describe(index_),
         " probabilities of 0. Move drop_rate to the layer before it.");
  }
  if (kind == InputKind::kProbabilities && producer.spec->role == LayerSpec::Role::kActivated &&
      producer.activation->name == "linear") {
    Warn(Cat("it takes probabilities, but ", graph_.Describe(edge.node),
             " has no activation. Give that layer active_type \"softmax\" for one class per row, "
             "or else \"sigmoid\"."));
  }
  if (edge.spec->sequence && !node_.shape.sequence) {
    RejectInput(input, "rows grouped into lists or sequences",
                SlotOf(input) ? "Give its feed sequence_starts."
                              : "Use a layer from before the pooling as this input, or give the "
                                "feed sequence_starts.");
  }
  node_.ports.push_back({.width = wanted > 0 ? wanted : shape.width});
  if (DataSlot* slot = SlotOf(input)) slot->rules.push_back(std::move(rule));
}

void Network::NodeBuilder::CheckIds(int input, int wanted, DataRule& rule) const {
  if (IsModelInput(rule.kind)) RejectInput(input, "values", "Put an embedding in between.");
  const bool read_as_numbers =
      wanted == 1 && rule.kind != InputKind::kLabelSet && rule.kind != InputKind::kClassLabel;
  if (rule.kind == InputKind::kBinaryLabel ||
      (read_as_numbers && rule.kind == InputKind::kSoftLabel)) {
    rule.num_ids = 2;
  } else if (!read_as_numbers) {
    rule.num_ids = wanted > 0 ? wanted : ShapeOf(input).width;
    rule.owner = Cat(rule.owner, ", which has ", Count(rule.num_ids, "class", "classes"));
  }
  if (ShapeOf(input).width > rule.num_ids) {
    RejectInput(input, Cat("at most ", Count(rule.num_ids, "class", "classes")),
                rule.kind == InputKind::kLabelSet && wanted == 1
                    ? IdProblem(rule, ShapeOf(input).width - 1)
                : rule.num_ids == 2 && wanted == 1
                    ? "For more, use multi-class-cross-entropy."
                    : "Make the sizes agree, or leave them out to infer them from the data.");
  }
}

void Network::NodeBuilder::FinishOutput() {
  const int width = node_.shape.width;
  if (config_.size != 0 && config_.size != width && config_.size != accepted_size_) {
    Reject("size", Cat("size is ", config_.size, ", but its output has width ", width,
                       ". Leave the size out."));
  }
  for (const Graph::Input& input : config_.inputs) {
    const auto is_named = [&](ParameterId id) {
      return network_.parameters_[id.index].name == input.parameter;
    };
    if (!input.parameter.empty() && std::ranges::none_of(node_.parameters, is_named))
      Reject(input.field, "this input has no weight. Remove its parameter's name.");
  }
  if (config_.spec->role == LayerSpec::Role::kActivated && !has_own_bias_) {
    node_.column_bias = Bias({.rows = 1, .cols = width, .initial_std = 0});
  }
  if (config_.activation->name == "sequence_softmax" && (width != 1 || !node_.shape.sequence)) {
    Reject("active_type",
           "sequence_softmax needs size 1, and rows that are grouped into sequences.");
  }
  if (config_.activation->name == "softmax" && width == 1) {
    Warn("a softmax over one column is always 1. Use sigmoid, or size 2.");
  }
  if (network_.As<RuleDefinedGradient>(index_) && !config_.in_objective()) {
    Reject("", Cat("its output has no derivative, so it cannot be an input of ",
                   graph_.Describe(config_.uses[0].node), ". Use coeff or a weight to scale it."));
  }
}

int Network::NodeBuilder::RequiredSize() const {
  if (config_.size > 0) return config_.size;
  for (const Graph::Use use : config_.uses) {
    if (const std::optional<int> partner = graph_.WidthPartner(use)) {
      const Graph::Input& other = graph_.node(use.node).inputs[*partner];
      const Shape& shape = network_.nodes_[other.node].shape;
      // Two classes given to a soft label are one probability.
      if (shape.form == Form::kIds && other.spec->kind == InputKind::kSoftLabel && shape.width <= 2)
        return 1;
      if (shape.width > 0) return shape.width + other.spec->fewer_classes;
    }
    if (const int width = graph_.DeclaredWidth(use); width > 0) return width;
  }
  Reject("",
         "it needs a size, as none can be inferred from the layers that read it. Add one, as in "
         "size: 64.");
}

const LayerConfig& Network::NodeBuilder::config() const {
  return graph_.config().layers(config_.config_index);
}

void Network::NodeBuilder::SetOutputIds(int classes, int per_row) {
  node_.shape.width = classes;
  node_.shape.form = per_row == 1 ? Form::kIds : Form::kSparse;
  node_.ids_per_row = per_row;
}

ParameterId Network::NodeBuilder::OwnParameter(const std::string& suffix,
                                               const ParameterShape& shape) {
  return Declare(Cat("_", config_.weights_name, ".", suffix), shape, "");
}

ParameterId Network::NodeBuilder::Weight(int input, const ParameterShape& shape) {
  if (config_.inputs[input].parameter.empty()) {
    if (config().inputs_size() > 0)
      Reject(config_.inputs[input].field,
             "this input needs a weight. Add an input_parameter_name.");
    network_.graph_.NameParameter(index_, input, Cat("_", config_.weights_name, ".w", input));
  }
  return Declare(config_.inputs[input].parameter, shape, config_.inputs[input].field);
}

ParameterId Network::NodeBuilder::Bias(const ParameterShape& shape) {
  has_own_bias_ = true;
  return config_.bias.empty() ? ParameterId{} : Declare(config_.bias, shape, "bias_parameter_name");
}

ParameterId Network::NodeBuilder::Declare(const std::string& name, const ParameterShape& shape,
                                          const std::string& field) {
  std::vector<Parameter>& parameters = network_.parameters_;
  const ParameterId id{
      static_cast<int>(std::ranges::find(parameters, name, &Parameter::name) - parameters.begin())};
  if (id.index == static_cast<int>(parameters.size())) {
    parameters.push_back(
        {.name = name,
         .rows = shape.rows,
         .cols = shape.cols,
         .where = Cat(graph_.Blame(index_, field), "parameter ", Quote(name), ": "),
         .initial_mean = shape.initial_mean,
         .initial_std = shape.initial_std,
         .initial_uniform = shape.uniform,
         .read_by_rows = true,
         .by_rows = true});
  }
  Parameter& parameter = parameters[id.index];
  if (parameter.rows != shape.rows || parameter.cols != shape.cols) {
    Reject(field, Cat("it needs parameter ", Quote(name), " to be ", shape.rows, " x ", shape.cols,
                      ", but an earlier use made it ", parameter.rows, " x ", parameter.cols,
                      ". Make the sizes agree, or do not share it."));
  }
  parameter.is_static |= shape.is_static;
  parameter.read_by_rows &= shape.reads != ParameterShape::Reads::kAll;
  parameter.by_rows &= shape.reads == ParameterShape::Reads::kFewRows;
  node_.parameters.push_back(id);
  return id;
}

bool Network::NodeBuilder::TakeLogits(int input, std::string_view activation) {
  const int from = config_.inputs[input].node;
  if (graph_.node(from).activation->name != activation || graph_.node(from).drop_rate > 0)
    return false;
  network_.nodes_[from].keeps_logits = true;
  return node_.ports[input].logits = true;
}

void Network::NodeBuilder::LimitValues(int input, float most, const std::string& advice) {
  if (DataSlot* slot = SlotOf(input)) {
    slot->rules.push_back({.kind = config_.inputs[input].spec->kind,
                           .owner = graph_.Describe(index_),
                           .most = most,
                           .advice = advice});
  }
}

void Network::NodeBuilder::Reject(const std::string& field, const std::string& problem) const {
  Fail(graph_.Blame(index_, field), problem);
}

void Network::NodeBuilder::RejectInput(int input, const std::string& need,
                                       const std::string& advice) const {
  const Graph::Input& edge = config_.inputs[input];
  const Shape& shape = ShapeOf(input);
  const std::string found = need.starts_with("width") ? Cat("width ", shape.width)
                            : shape.form == Form::kIds
                                ? Cat("ids of ", Count(shape.width, "class", "classes"))
                                : Cat(FormName(shape.form), " rows of width ", shape.width);
  Reject(edge.field,
         Cat("input ", Quote(edge.spec->name), " from layer ", Quote(graph_.node(edge.node).name),
             " has ", found, ", but needs ", need, ". ", advice));
}

void Network::NodeBuilder::Warn(const std::string& problem) {
  network_.warnings_.push_back(graph_.Blame(index_) + problem);
}

}  // namespace paddle_mini
