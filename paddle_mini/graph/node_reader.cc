#include "paddle_mini/graph/node_reader.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace paddle_mini {
namespace {

using Role = LayerSpec::Role;

const InputSpec kWeightInput{.name = "weight", .kind = InputKind::kWeight, .width = 1};

class NodeReader {
 public:
  NodeReader(const Config& config, int index, const std::map<std::string, int>& config_indices,
             const std::map<std::string, Form>& given_forms)
      : config_(config),
        layer_(config.proto.model_config().layers(index)),
        config_indices_(config_indices),
        given_forms_(given_forms) {
    node_.name = layer_.name();
    node_.weights_name = layer_.weights_name().empty() ? layer_.name() : layer_.weights_name();
    node_.config_index = index;
  }

  Graph::Node Read() {
    const std::string at_type =
        config_.source.At(Cat("model_config.layers[", node_.config_index, "].type"));
    node_.spec = &LayerRegistry::Find(
        layer_.type(), Cat(at_type, "layer ", Quote(node_.name), " has the unknown type"));
    RefuseIgnoredFields();
    node_.options = Options(node_.spec->options, layer_, [&](auto& field) { return Blame(field); });
    ReadCommonFields();
    ReadInputs();
    BindInputs();
    NameParameters();
    return std::move(node_);
  }

 private:
  std::string Blame(const std::string& field) const {
    return BlameLayer(config_.proto.model_config(), config_.source, node_.config_index, field);
  }

  bool is_short_form() const { return layer_.inputs_size() == 0; }

  void RefuseIgnoredFields() const {
    const LayerSpec& spec = *node_.spec;
    std::set<std::string> read = {"name",  "type",         "size",         "options",
                                  "input", "inputs",       "parameter",    "height",
                                  "width", "weights_name", "stands_in_for"};
    for (const OptionSpec& option : spec.options) read.insert(option.name);
    read.insert(spec.fields.begin(), spec.fields.end());
    if (spec.has_bias) read.insert({"bias", "bias_parameter_name"});
    if (spec.role == Role::kCost) read.insert("coeff");
    if (spec.role == Role::kActivated) {
      read.insert({"active_type", "drop_rate", "inverted_dropout", "error_clipping_threshold"});
    }
    if (spec.role == Role::kComposite) {
      for (const char* field : {"parameter", "height", "width"}) read.erase(field);
    }
    if (layer_.active_type() == "linear") read.insert("active_type");
    for (const std::string& field : ChangedFields(layer_)) {
      if (read.contains(field)) continue;
      Fail(Blame(field), "it does not use the field ", Quote(field),
           ". Remove it; `paddle_mini layers ", spec.type, "` lists what it reads.");
    }
    for (int i = 0; i < layer_.inputs_size(); ++i) {
      for (const std::string& field : ChangedFields(layer_.inputs(i))) {
        if (field == "input_layer_name" || field == "input_parameter_name" ||
            std::ranges::count(spec.fields, field) > 0)
          continue;
        Fail(Blame(Cat("inputs[", i, "].", field)), "its inputs do not use the field ",
             Quote(field), ". Remove it.");
      }
    }
  }

  void ReadCommonFields() {
    if (layer_.size() > Graph::kMostWidth || (layer_.has_size() && layer_.size() == 0)) {
      Fail(Blame("size"), "size is ", layer_.size(), ", but needs to be from 1 to ",
           Graph::kMostWidth, ".");
    }
    node_.size = static_cast<int>(layer_.size());

    const bool has_none = layer_.active_type().empty() || node_.options.Has("active_type");
    const std::string name = has_none ? "linear" : layer_.active_type();
    std::vector<std::string> names;
    for (const Activation* activation : AllActivations()) {
      names.emplace_back(activation->name);
      if (activation->name != name) continue;
      if (std::exchange(node_.activation, activation))
        Fail("the activation ", Quote(name), " is registered more than once. Rename one of them.");
    }
    if (node_.activation == nullptr) {
      Fail(Blame("active_type"), "unknown active_type ", Quote(name), ". ",
           SuggestType(name, names));
    }

    node_.drop_rate = static_cast<float>(layer_.drop_rate());
    node_.inverted_dropout = layer_.inverted_dropout();
    node_.error_clipping = static_cast<float>(layer_.error_clipping_threshold());
    node_.coeff = static_cast<float>(layer_.coeff());
    if (!(node_.drop_rate >= 0 && node_.drop_rate < 1)) {
      Fail(Blame("drop_rate"), "drop_rate is ", layer_.drop_rate(),
           ", but needs to be at least 0 and below 1.");
    }
    if (node_.drop_rate > 0 && name.ends_with("softmax")) {
      Fail(Blame("drop_rate"),
           "after dropout a softmax no longer sums to 1. Move drop_rate to the layer before it.");
    }
    if (!(node_.error_clipping >= 0)) {
      Fail(Blame("error_clipping_threshold"), "error_clipping_threshold cannot be negative.");
    }
    if (!std::isfinite(node_.coeff)) Fail(Blame("coeff"), "coeff needs to be a finite number.");
  }

  void ReadInputs() {
    if (!is_short_form() &&
        (layer_.input_size() > 0 || layer_.parameter_size() > 0 || !layer_.bias())) {
      Fail(Blame("inputs"),
           "it mixes the long form (inputs { ... }) with the short form (input, "
           "parameter, bias). Use one of them.");
    }
    const auto add = [&](const std::string& name, const std::string& parameter, std::string field) {
      const int from = FindLayer(config_indices_, name, Blame(field));
      node_.inputs.push_back({from, nullptr, parameter, std::move(field)});
    };
    for (int i = 0; i < layer_.input_size(); ++i) add(layer_.input(i), "", Cat("input[", i, "]"));
    for (int i = 0; i < layer_.inputs_size(); ++i) {
      const LayerInputConfig& input = layer_.inputs(i);
      add(input.input_layer_name(), input.input_parameter_name(), Cat("inputs[", i, "]"));
    }
  }

  // With any number of features before the label, the count alone cannot tell.
  bool LastOfManyIsWeight() const {
    const Graph::Input& before = node_.inputs[node_.inputs.size() - 2];
    if (!is_short_form()) return before.parameter.empty();
    const auto& layers = config_.proto.model_config().layers();
    const LayerConfig& last = layers[node_.inputs.back().node];
    if (layers[before.node].type() != "data") return false;
    const auto given = given_forms_.find(last.name());
    if (given != given_forms_.end()) return given->second == Form::kDense;
    return last.type() != "data" || last.size() == 1;
  }

  void BindInputs() {
    const std::vector<InputSpec>& specs = node_.spec->inputs;
    const bool repeats = std::ranges::any_of(specs, &InputSpec::repeated);
    int extra = static_cast<int>(node_.inputs.size()) - static_cast<int>(specs.size());
    node_.weighted = node_.is_cost() && extra > 0 && (!repeats || LastOfManyIsWeight());
    if (node_.weighted) --extra;
    const bool omits_last = extra == -1 && specs.back().optional;
    if ((extra < 0 && !omits_last) || (extra > 0 && !repeats)) {
      std::vector<std::string> names;
      names.reserve(specs.size() + 1);
      for (const InputSpec& spec : specs)
        names.push_back(spec.name + (spec.repeated ? " (one or more)" : ""));
      if (node_.is_cost()) names.emplace_back("an optional weight");
      Fail(Blame(is_short_form() ? "input" : "inputs"), "it has ",
           Count(node_.inputs.size(), "input"), ", but takes ",
           names.empty() ? "none" : Join(names, ", "), ".");
    }
    auto input = node_.inputs.begin();
    for (const InputSpec& spec : specs) {
      if (omits_last && &spec == &specs.back()) break;
      for (int i = 0; i <= (spec.repeated ? extra : 0); ++i) (input++)->spec = &spec;
    }
    if (node_.weighted) input->spec = &kWeightInput;
    if (node_.spec->input_at) AskForInputs();
  }

  void AskForInputs() {
    for (int i = 0; i < node_.num_layer_inputs(); ++i) {
      Graph::Input& input = node_.inputs[i];
      try {
        if (const InputSpec* own = node_.spec->input_at(layer_, i)) input.spec = own;
      } catch (const Error& error) {
        Fail(Blame(input.field), error.what());
      }
    }
  }

  void NameParameters() {
    int count = 0;
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      Graph::Input& input = node_.inputs[i];
      if (input.spec->may_have_parameter) {
        if (is_short_form() && count < layer_.parameter_size())
          input.parameter = layer_.parameter(count);
        ++count;
        continue;
      }
      if (is_short_form() && input.spec->has_parameter) {
        const bool named = count < layer_.parameter_size() && !layer_.parameter(count).empty();
        input.parameter = named ? layer_.parameter(count) : Cat("_", node_.weights_name, ".w", i);
        ++count;
      }
      if (input.spec->has_parameter && input.parameter.empty()) {
        Fail(Blame(input.field), "its input ", Quote(input.spec->name),
             " needs a weight. Add an "
             "input_parameter_name, or use the short form, input: \"...\", which makes one.");
      }
      if (!input.spec->has_parameter && !input.parameter.empty()) {
        Fail(Blame(input.field), "its input ", Quote(input.spec->name),
             " has no weight. Remove the input_parameter_name.");
      }
    }
    if (layer_.parameter_size() > 0 && layer_.parameter_size() != count) {
      Fail(Blame("parameter"), "it names ", Count(layer_.parameter_size(), "parameter"),
           ", but has ", Count(count, "weight"),
           ". Name them all, with \"\" for one that needs no name.");
    }
    node_.bias = layer_.bias_parameter_name();
    if (!layer_.bias() && !node_.bias.empty()) {
      Fail(Blame("bias"), "it has both bias: false and a bias_parameter_name. Remove one.");
    }
    if (is_short_form() && node_.spec->has_bias && layer_.bias() && node_.bias.empty()) {
      node_.bias = Cat("_", node_.weights_name, ".wbias");
    }
  }

  const Config& config_;
  const LayerConfig& layer_;
  const std::map<std::string, int>& config_indices_;
  const std::map<std::string, Form>& given_forms_;
  Graph::Node node_;
};

}  // namespace

std::map<std::string, int> IndexNames(const Config& config) {
  const ModelConfig& model = config.proto.model_config();
  if (model.layers_size() == 0 || model.layers_size() > Graph::kMostLayers) {
    Fail(config.source.At("model_config"), "the model has ", Count(model.layers_size(), "layer"),
         ", but needs from 1 to ", Graph::kMostLayers,
         ", each written as layers { name: ... type: ... }.");
  }
  std::map<std::string, int> indices;
  for (int i = 0; i < model.layers_size(); ++i) {
    const std::string& name = model.layers(i).name();
    const std::string where = config.source.At(Cat("model_config.layers[", i, "].name"));
    if (name.empty()) Fail(where, "this layer has no name. Give it one, as in name: \"hidden\".");
    if (!indices.emplace(name, i).second) {
      Fail(where, "an earlier layer is named ", Quote(name), " too. Rename one of them.");
    }
  }
  return indices;
}

Graph::Node ReadNode(const Config& config, int index,
                     const std::map<std::string, int>& config_indices,
                     const std::map<std::string, Form>& given_forms) {
  return NodeReader(config, index, config_indices, given_forms).Read();
}

std::string BlameLayer(const ModelConfig& model, const SourceMap& source, int index,
                       const std::string& field) {
  const LayerConfig& layer = model.layers(index);
  return Cat(source.At(Cat("model_config.layers[", index, "].", field)), "layer ",
             Quote(layer.name()), " (", layer.type(), "): ");
}

int FindLayer(const std::map<std::string, int>& layers, const std::string& name,
              const std::string& where) {
  if (const auto found = layers.find(name); found != layers.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(layers.size());
  for (const auto& [known, index] : layers) names.push_back(known);
  Fail(where, "no layer is named ", Quote(name), ". ", Suggest(name, names));
}

}  // namespace paddle_mini
