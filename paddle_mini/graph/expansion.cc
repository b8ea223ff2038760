#include "paddle_mini/graph/expansion.h"

#include <algorithm>

#include "paddle_mini/composite.h"
#include "paddle_mini/graph/node_reader.h"

namespace paddle_mini {
namespace {

class Expansion final : public Subgraph {
 public:
  Expansion(Config& config, int index)
      : config_(config),
        layers_(*config.proto.mutable_model_config()->mutable_layers()),
        index_(index),
        num_before_(layers_.size()),
        node_(ReadNode(config, index, IndexNames(config), {})) {
    for (const Graph::Input& input : node_.inputs) inputs_.push_back(layers_[input.node].name());
  }

  void Run() {
    node_.spec->expand(*this);
    if (layers_.size() == num_before_) Reject("type", "it added no layers. Call Add in its class.");
    layers_.rbegin()->set_name(node_.name);
    layers_.SwapElements(index_, layers_.size() - 1);
    layers_.RemoveLast();
  }

  const Options& options() const override { return node_.options; }
  const std::vector<std::string>& inputs() const override { return inputs_; }
  int size() const override { return node_.size; }

  std::string Add(const std::string& name, const Part& part) override {
    if (layers_.size() >= Graph::kMostLayers)
      Reject("", Cat("its parts take the model past ", Graph::kMostLayers, " layers. Use fewer."));
    config_.source.Copy(Cat("model_config.layers[", index_, "]"),
                        Cat("model_config.layers[", layers_.size(), "]"));
    LayerConfig& layer = *layers_.Add();
    layer.set_name(Cat(node_.name, ".", name));
    layer.set_weights_name(Cat(node_.weights_name, ".", name));
    layer.set_type(part.type);
    layer.mutable_input()->Assign(part.inputs.begin(), part.inputs.end());
    if (part.size != 0) layer.set_size(part.size);
    if (!part.active_type.empty()) layer.set_active_type(part.active_type);
    if (!part.bias) layer.set_bias(false);
    if (part.drop_rate != 0) {
      layer.set_drop_rate(part.drop_rate);
      layer.set_inverted_dropout(true);
    }
    for (const auto& [key, value] : part.options) {
      Option& option = *layer.add_options();
      option.set_key(key);
      option.set_value(value);
    }
    return layer.name();
  }

  [[noreturn]] void Reject(const std::string& field, const std::string& problem) const override {
    Fail(BlameLayer(config_.proto.model_config(), config_.source, index_, field), problem);
  }

 private:
  Config& config_;
  google::protobuf::RepeatedPtrField<LayerConfig>& layers_;
  const int index_;
  const int num_before_;
  const Graph::Node node_;
  std::vector<std::string> inputs_;
};

}  // namespace

LayerConfig& AppendLayer(ModelConfig& model, const std::string& wanted, const std::string& type) {
  std::string name = wanted;
  for (int copy = 2; std::ranges::count(model.layers(), name, &LayerConfig::name) > 0; ++copy)
    name = Cat(wanted, "_", copy);
  LayerConfig& layer = *model.add_layers();
  layer.set_name(name);
  layer.set_type(type);
  return layer;
}

std::string& InputName(LayerConfig& layer, int input) {
  return layer.inputs_size() == 0 ? *layer.mutable_input(input)
                                  : *layer.mutable_inputs(input)->mutable_input_layer_name();
}

Config ExpandComposites(Config config) {
  constexpr int kMostNesting = 32;
  const std::vector<std::string> types = LayerRegistry::Types();
  const ModelConfig& model = *config.proto.mutable_model_config();
  const auto is_composite = [&](const std::string& type) {
    return std::ranges::binary_search(types, type) && LayerRegistry::Find(type, "").expand;
  };
  for (int i = 0; i < model.layers_size(); ++i) {
    for (int depth = 0; is_composite(model.layers(i).type()); ++depth) {
      Expansion expansion(config, i);
      if (depth == kMostNesting) expansion.Reject("type", "it contains itself as a part.");
      expansion.Run();
    }
  }
  return config;
}

}  // namespace paddle_mini
