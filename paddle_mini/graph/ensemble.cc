#include "paddle_mini/graph/ensemble.h"

#include <algorithm>
#include <set>

#include "paddle_mini/base/error.h"
#include "paddle_mini/graph/expansion.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

// A parameter that is named after its layer, as "_hidden.w0" is, follows the layer's new name.
std::string NameInMember(int member, const std::string& name, bool is_parameter = false) {
  if (name.empty()) return name;
  const size_t at = is_parameter && name.starts_with('_') ? 1 : 0;
  return Cat(name.substr(0, at), "member", member, ".", name.substr(at));
}

class EnsembleBuilder {
 public:
  // `graph` is that of one member.
  EnsembleBuilder(Config& config, const Graph& graph, int members)
      : config_(config), graph_(graph), members_(members) {
    std::vector<int> scored;
    for (const int cost : graph.objective_nodes()) {
      RequirePlainScores(cost);
      for (const Graph::Input& input : graph.node(cost).inputs) {
        if (IsModelInput(input.spec->kind)) scored.push_back(input.node);
      }
    }
    is_copied_ = graph.Upstream(scored);
    for (const int node : graph.data_nodes()) is_copied_[node] = false;
  }

  void Build() {
    const std::set<std::string> read = NamesReadOutsideMembers();
    for (int index = 0; index < graph_.num_nodes(); ++index) {
      const Graph::Node& node = graph_.node(index);
      if (!is_copied_[index] && !node.in_objective()) continue;
      // The first copy takes the place of a layer that is not kept.
      const bool keeps_place = node.in_objective() || read.contains(node.name);
      for (int member = 1; member <= members_; ++member)
        Place(node, member == 1 && !keeps_place) = CopyFor(member, node);
      if (keeps_place && is_copied_[index]) Place(node, true) = MeanOf(node);
    }
    CopyParameters();
  }

 private:
  // Members' vectors, and weights that a cost holds, have nothing in common to average.
  void RequirePlainScores(int cost) const {
    const auto is_plain = [](const Graph::Input& input) {
      return !input.spec->has_parameter && !input.spec->has_negatives && !input.spec->tells_repeats;
    };
    if (std::ranges::all_of(graph_.node(cost).inputs, is_plain)) return;
    Fail(config_.source.At("model_config.ensemble"), "an ensemble averages scores, but ",
         graph_.Describe(cost), " takes features or vectors. Remove ensemble.");
  }

  std::set<std::string> NamesReadOutsideMembers() const {
    const ModelConfig& model = graph_.config();
    std::set<std::string> names = {config_.proto.prediction_layer(), model.prediction_layer()};
    names.insert(model.output_layer_names().begin(), model.output_layer_names().end());
    for (const EvaluatorConfig& evaluator : model.evaluators()) {
      names.insert(evaluator.input().begin(), evaluator.input().end());
      names.insert(evaluator.input_layers().begin(), evaluator.input_layers().end());
    }
    for (int index = 0; index < graph_.num_nodes(); ++index) {
      if (is_copied_[index]) continue;
      for (const Graph::Input& input : graph_.node(index).inputs)
        names.insert(graph_.node(input.node).name);
    }
    return names;
  }

  LayerConfig& Place(const Graph::Node& node, bool replaces) {
    ModelConfig& model = *config_.proto.mutable_model_config();
    if (replaces) return *model.mutable_layers(node.config_index);
    config_.source.Copy(Cat("model_config.layers[", node.config_index, "]"),
                        Cat("model_config.layers[", model.layers_size(), "]"));
    return *model.add_layers();
  }

  LayerConfig CopyFor(int member, const Graph::Node& node) {
    LayerConfig layer = graph_.config().layers(node.config_index);
    const auto rename = [&](std::string* name) {
      renamed_.insert(*name);
      *name = NameInMember(member, *name, true);
    };
    layer.set_name(NameInMember(member, node.name));
    if (layer.has_weights_name()) layer.set_weights_name(NameInMember(member, node.weights_name));
    if (layer.has_bias_parameter_name()) rename(layer.mutable_bias_parameter_name());
    for (std::string& parameter : *layer.mutable_parameter()) rename(&parameter);
    for (LayerInputConfig& input : *layer.mutable_inputs()) {
      if (input.has_input_parameter_name()) rename(input.mutable_input_parameter_name());
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (is_copied_[node.inputs[i].node])
        InputName(layer, i) = NameInMember(member, InputName(layer, i));
    }
    if (node.stands_in_for >= 0 && is_copied_[node.stands_in_for])
      layer.set_stands_in_for(NameInMember(member, layer.stands_in_for()));
    if (node.in_objective()) layer.set_stands_in_for(node.name);
    return layer;
  }

  LayerConfig MeanOf(const Graph::Node& node) const {
    LayerConfig layer;
    layer.set_name(node.name);
    layer.set_type("mean");
    if (node.size > 0 && !node.is_cost()) layer.set_size(node.size);
    const std::string activation(node.activation->name);
    if ((activation == "sigmoid" || activation == "softmax") && node.drop_rate == 0)
      layer.set_active_type(activation);
    for (int member = 1; member <= members_; ++member)
      layer.add_input(NameInMember(member, node.name));
    return layer;
  }

  // A parameter is either named by a copied layer, or named after one.
  bool IsOfMembers(const std::string& parameter) const {
    if (renamed_.contains(parameter)) return true;
    for (int index = 0; index < graph_.num_nodes(); ++index) {
      if (is_copied_[index] &&
          parameter.starts_with(Cat("_", graph_.node(index).weights_name, ".")))
        return true;
    }
    return false;
  }

  // Settings under a member's own name are laid over those that all the members have.
  void CopyParameters() {
    const auto& originals = graph_.config().parameters();
    auto& parameters = *config_.proto.mutable_model_config()->mutable_parameters();
    parameters.Clear();
    const auto add = [&](int original, const std::string& name) {
      config_.source.Copy(Cat("model_config.parameters[", original, "]"),
                          Cat("model_config.parameters[", parameters.size(), "]"));
      (*parameters.Add() = originals[original]).set_name(name);
    };
    std::vector<int> others;
    for (int i = 0; i < originals.size(); ++i) {
      if (!IsOfMembers(originals[i].name())) {
        others.push_back(i);
        continue;
      }
      for (int member = 1; member <= members_; ++member)
        add(i, NameInMember(member, originals[i].name(), true));
    }
    for (const int i : others) {
      const auto copy = std::ranges::find(parameters, originals[i].name(), &ParameterConfig::name);
      copy == parameters.end() ? add(i, originals[i].name()) : copy->MergeFrom(originals[i]);
    }
  }

  Config& config_;
  const Graph& graph_;
  const int members_;
  std::vector<bool> is_copied_;    // For each node. The costs are copied too.
  std::set<std::string> renamed_;  // The parameters that the copies name.
};

}  // namespace

Config ExpandEnsemble(Config config, const std::map<std::string, Form>& given_forms) {
  constexpr int kMostMembers = 64;
  const int members = config.proto.model_config().ensemble();
  if (members == 1) return config;
  const std::string where = config.source.At("model_config.ensemble");
  if (members < 1 || members > kMostMembers)
    Fail(where, "ensemble is ", members, ", but needs to be from 1 to ", kMostMembers, ".");
  if (!config.proto.pretrained().empty())
    Fail(where, "a pretrained model has weights for one member only. Remove ensemble.");
  config.proto.mutable_model_config()->clear_ensemble();
  const Graph one(config, given_forms);
  if (std::ranges::any_of(one.nodes(), &Graph::Node::only_reported))
    Fail(where, "these layers are an ensemble already. Remove the field.");
  EnsembleBuilder(config, one, members).Build();
  return config;
}

}  // namespace paddle_mini
