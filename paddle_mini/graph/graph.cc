#include "paddle_mini/graph/graph.h"

#include <algorithm>
#include <queue>

#include "paddle_mini/config/legacy_limits.h"
#include "paddle_mini/graph/ensemble.h"
#include "paddle_mini/graph/expansion.h"
#include "paddle_mini/graph/node_reader.h"

namespace paddle_mini {
namespace {

// The config's order, except that a layer waits for those that feed it.
std::vector<int> RunOrder(const std::vector<Graph::Node>& nodes, const Config& config) {
  std::vector<size_t> waiting_for(nodes.size());
  std::vector<std::vector<int>> consumers(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (const Graph::Node& node : nodes) {
    waiting_for[node.config_index] = node.inputs.size();
    for (const Graph::Input& input : node.inputs)
      consumers[input.node].push_back(node.config_index);
    if (node.inputs.empty()) ready.push(node.config_index);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int consumer : consumers[order.back()]) {
      if (--waiting_for[consumer] == 0) ready.push(consumer);
    }
  }
  if (order.size() == nodes.size()) return order;

  // Walking back through layers that still wait has to end up going round the cycle.
  auto stuck = static_cast<int>(std::ranges::max_element(waiting_for) - waiting_for.begin());
  for (size_t step = 0; step < nodes.size(); ++step) {
    stuck = std::ranges::find_if(nodes[stuck].inputs, [&](const Graph::Input& input) {
              return waiting_for[input.node] > 0;
            })->node;
  }
  Fail(BlameLayer(config.proto.model_config(), config.source, stuck, "input"),
       "it is computed from its own output. Break the cycle.");
}

}  // namespace

void AddLayerType(LayerSpec spec) { LayerRegistry::Add(std::move(spec)); }

bool Graph::Node::takes_sequences() const {
  return activation->name == "sequence_softmax" ||
         std::ranges::any_of(inputs, [](const Input& input) { return input.spec->sequence; });
}

Graph::Graph(const Config& given, const std::map<std::string, Form>& given_forms) {
  const Config config = ExpandEnsemble(ExpandComposites(given), given_forms);
  config_ = std::make_shared<ModelConfig>(config.proto.model_config());
  source_ = std::make_shared<SourceMap>(config.source);
  const std::map<std::string, int> config_indices = IndexNames(config);
  RefuseUnsupportedLayers(config);
  std::vector<Node> listed;
  listed.reserve(config_->layers_size());
  for (int i = 0; i < config_->layers_size(); ++i) {
    listed.push_back(ReadNode(config, i, config_indices, given_forms));
  }

  for (const int config_index : RunOrder(listed, config)) {
    const int index = num_nodes();
    Node node = std::move(listed[config_index]);
    by_name_[node.name] = index;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Input& input = node.inputs[i];
      input.node = by_name_.at(config_->layers(input.node).name());
      nodes_[input.node].uses.push_back({index, static_cast<int>(i)});
    }
    takes_sequences_ |= node.takes_sequences();
    nodes_.push_back(std::move(node));
  }

  for (int i = 0; i < num_nodes(); ++i) {
    if (nodes_[i].is_data()) data_nodes_.push_back(i);
    LinkStandIn(i);
    if (nodes_[i].in_objective() && nodes_[i].stands_in_for < 0) objective_nodes_.push_back(i);
    if (nodes_[i].coeff != 1 && !nodes_[i].in_objective()) {
      Fail(Blame(i, "coeff"), "it is an input of ", Describe(nodes_[i].uses[0].node),
           ", so it is not a term of the objective and its coeff would be ignored. Move coeff to "
           "the last cost.");
    }
  }
  for (const std::string& name : config_->input_layer_names()) {
    Find(name, source_->At("model_config.input_layer_names"));
  }
  for (const std::string& name : config_->output_layer_names()) {
    Find(name, source_->At("model_config.output_layer_names"));
  }
}

void Graph::LinkStandIn(int index) {
  Node& node = nodes_[index];
  const std::string& name = config_->layers(node.config_index).stands_in_for();
  if (name.empty()) return;
  node.stands_in_for = Find(name, Blame(index, "stands_in_for"));
  Node& other = nodes_[node.stands_in_for];
  const bool suits = node.is_cost()
                         ? node.in_objective() && other.in_objective() &&
                               config_->layers(other.config_index).stands_in_for().empty()
                         : !node.inputs.empty() && node.inputs[0].node == node.stands_in_for;
  if (!suits) {
    Fail(Blame(index, "stands_in_for"),
         "a cost can stand in only for another that is reported, and any other layer only for its "
         "first input. Remove stands_in_for.");
  }
  other.only_reported |= node.is_cost();
}

std::vector<int> Graph::WithStandIns(std::vector<int> nodes) const {
  for (int i = 0; i < num_nodes(); ++i) {
    if (nodes_[i].is_cost() && std::ranges::count(nodes, nodes_[i].stands_in_for) > 0)
      nodes.push_back(i);
  }
  return nodes;
}

std::optional<int> Graph::row_weights() const {
  if (!config_->has_row_weights_layer()) return std::nullopt;
  const std::string where = source_->At("model_config.row_weights_layer");
  const int index = Find(config_->row_weights_layer(), where);
  if (!nodes_[index].is_data())
    Fail(where, Describe(index), " is not a data layer. Remove this field.");
  return index;
}

std::optional<int> Graph::matcher() const {
  for (int i = 0; i < num_nodes(); ++i) {
    if (std::ranges::any_of(nodes_[i].inputs,
                            [](const Input& input) { return input.spec->has_negatives; }))
      return i;
  }
  return std::nullopt;
}

bool Graph::ComparesSamples(int node) const {
  return std::ranges::any_of(nodes_[node].inputs,
                             [](const Input& input) { return input.spec->tells_repeats; });
}

int Graph::Find(const std::string& name, const std::string& where) const {
  return FindLayer(by_name_, name, where);
}

bool Graph::ReadsSequences(const std::vector<int>& targets) const {
  const std::vector<bool> needed = Upstream(targets);
  for (int i = 0; i < num_nodes(); ++i) {
    if (needed[i] && node(i).takes_sequences()) return true;
  }
  return false;
}

std::vector<bool> Graph::Upstream(const std::vector<int>& targets) const {
  std::vector<bool> needed(nodes_.size());
  for (const int target : targets) needed[target] = true;
  for (int i = num_nodes() - 1; i >= 0; --i) {
    if (!needed[i]) continue;
    for (const Input& input : nodes_[i].inputs) needed[input.node] = true;
  }
  return needed;
}

InputKind Graph::KindOf(int node) const {
  const bool weighs_rows =
      config_->has_row_weights_layer() && nodes_[node].name == config_->row_weights_layer();
  InputKind kind = weighs_rows ? InputKind::kWeight : InputKind::kFeatures;
  for (const Use use : nodes_[node].uses) {
    kind = std::max(kind, nodes_[use.node].inputs[use.input].spec->kind);
  }
  return kind;
}

std::optional<int> Graph::WidthPartner(Use use) const {
  const std::vector<Input>& inputs = nodes_[use.node].inputs;
  const InputSpec& own = *inputs[use.input].spec;
  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    const InputSpec& other = *inputs[i].spec;
    if (i != use.input && (other.name == own.as_wide_as || other.as_wide_as == own.name)) return i;
  }
  return std::nullopt;
}

int Graph::DeclaredWidth(Use use) const {
  const Node& consumer = nodes_[use.node];
  const InputSpec& spec = *consumer.inputs[use.input].spec;
  if (spec.width > 0) return spec.width;
  if (consumer.options.Has(spec.as_wide_as)) return consumer.options.Integer(spec.as_wide_as);
  const std::optional<int> partner = WidthPartner(use);
  if (!partner) return 0;
  const Input& other = consumer.inputs[*partner];
  const int size = nodes_[other.node].size;
  return size > 0 ? size + other.spec->fewer_classes - spec.fewer_classes : 0;
}

std::string Graph::Describe(int node) const {
  return Cat("layer ", Quote(nodes_[node].name), " (", nodes_[node].spec->type, ")");
}

std::string Graph::Blame(int node, const std::string& field) const {
  return BlameLayer(*config_, *source_, nodes_[node].config_index, field);
}

}  // namespace paddle_mini
