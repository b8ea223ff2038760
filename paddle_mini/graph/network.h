#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "paddle_mini/graph/data_slot.h"
#include "paddle_mini/graph/graph.h"
#include "paddle_mini/graph/parameter.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {

// A graph with every size inferred and every layer built for one device. It is constant, and holds
// neither weights nor anything of a batch: see Weights and Workspace.
class Network {
 public:
  struct Port {
    int width;            // As the layer sees it, after any conversion.
    bool logits = false;  // It reads its producer's values from before the activation.
  };

  struct Node {
    std::unique_ptr<Layer> layer;  // Null for data.
    Shape shape;
    std::vector<Port> ports;
    std::vector<ParameterId> parameters;
    ParameterId column_bias;
    bool keeps_logits = false;
    int ids_per_row = 0;  // For a layer that outputs ids.
    int slot = -1;        // For data, its place in data().
  };

  // `data_shapes` holds what the data says of data layers, by name. For the others, and for widths
  // of 0, the config and the layers that they feed have to tell.
  Network(Graph graph, const std::map<std::string, Shape>& data_shapes, Device& device);

  Device& device() const { return *device_; }
  const Graph& graph() const { return graph_; }
  const Node& node(int index) const { return nodes_[index]; }
  const std::vector<DataSlot>& data() const { return data_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // The node's layer as an optional interface, such as ClassScorer, or null.
  template <class Interface>
  const Interface* As(int node) const {
    return dynamic_cast<const Interface*>(nodes_[node].layer.get());
  }

  // The config in the long form, with every size, parameter, input and output spelled out.
  ModelConfig Resolved() const;

 private:
  class NodeBuilder;

  void AddDataSlot(int node, const std::map<std::string, Shape>& data_shapes);
  void ApplyParameterConfigs();

  Device* device_;
  Graph graph_;
  std::vector<Node> nodes_;
  std::vector<DataSlot> data_;
  std::vector<Parameter> parameters_;
  std::vector<std::string> warnings_;
};

}  // namespace paddle_mini
