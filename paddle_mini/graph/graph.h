#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "paddle_mini/argument.h"
#include "paddle_mini/config/source_map.h"
#include "paddle_mini/layer_spec.h"
#include "paddle_mini/registry.h"
#include "paddle_mini/runtime/activation.h"

namespace paddle_mini {

class ModelConfig;
struct Config;

using LayerRegistry = Registry<LayerSpec>;

// A config's layers, checked against the registry and wired together, with composites replaced by
// their parts. It knows nothing that needs data, so a mistake in a name or a field is found before
// any is read.
class Graph {
 public:
  static constexpr int kMostLayers = 10'000;
  static constexpr int kMostWidth = 1 << 30;

  struct Input {
    int node;
    const InputSpec* spec;
    std::string parameter;
    std::string field;  // Where the layer's config names it.
  };

  struct Use {
    int node;
    int input;
  };

  struct Node {
    std::string name;
    std::string weights_name;  // What its parameters are named after.
    const LayerSpec* spec = nullptr;
    int config_index = 0;
    int size = 0;  // As declared; 0 if left out.
    std::vector<Input> inputs;
    bool weighted = false;  // The last input is a cost's weight.
    std::string bias;
    Options options;
    const Activation* activation = nullptr;
    float drop_rate = 0;
    bool inverted_dropout = false;
    float error_clipping = 0;
    float coeff = 1;
    int stands_in_for = -1;      // The node that LayerConfig's field of this name gives.
    bool only_reported = false;  // It is a cost, and others stand in for it in training.
    std::vector<Use> uses;

    bool is_data() const { return spec->role == LayerSpec::Role::kData; }
    bool is_cost() const { return spec->role == LayerSpec::Role::kCost; }
    bool in_objective() const { return is_cost() && uses.empty(); }
    bool takes_sequences() const;
    int num_layer_inputs() const { return static_cast<int>(inputs.size()) - (weighted ? 1 : 0); }
  };

  // `given_forms` holds what is known of how data layers will be fed. It tells a label from a
  // weight where a layer takes any number of inputs.
  explicit Graph(const Config& given, const std::map<std::string, Form>& given_forms = {});

  // Each comes after those that feed it.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& node(int index) const { return nodes_[index]; }
  int num_nodes() const { return static_cast<int>(nodes_.size()); }
  const std::vector<int>& data_nodes() const { return data_nodes_; }
  // The costs that are reported.
  const std::vector<int>& objective_nodes() const { return objective_nodes_; }
  // The nodes, and the costs that train in place of any of them.
  std::vector<int> WithStandIns(std::vector<int> nodes) const;
  // What is predicted and measured where a cost reads this node.
  int Served(int node) const {
    return nodes_[node].stands_in_for < 0 ? node : nodes_[node].stands_in_for;
  }
  const ModelConfig& config() const { return *config_; }
  const SourceMap& source() const { return *source_; }

  // Whether a sample is a whole sequence or ranking list, and not a row.
  bool takes_sequences() const { return takes_sequences_; }

  // The cost that takes sampled negatives, if there is one.
  std::optional<int> matcher() const;
  // Whether the node sets each sample against the others of its batch.
  bool ComparesSamples(int node) const;
  // The data layer that was added to weigh every cost and metric, if there is one.
  std::optional<int> row_weights() const;

  // For each node, whether the matcher's user (0) or item (1) input is computed from it.
  std::vector<bool> Tower(int side) const {
    return Upstream({nodes_[*matcher()].inputs[side].node});
  }

  // `where` starts the error for a name that no layer has.
  int Find(const std::string& name, const std::string& where) const;

  // For each node, whether `targets` are computed from it.
  std::vector<bool> Upstream(const std::vector<int>& targets) const;

  // Whether a row of `targets` depends on the other rows of its query or sequence.
  bool ReadsSequences(const std::vector<int>& targets) const;

  bool GivesProbabilities(int index) const {
    return KindOf(index) == InputKind::kProbabilities || node(index).activation->name == "sigmoid";
  }

  // The kind of the node's most demanding use.
  InputKind KindOf(int node) const;

  // The width that `use` is bound to by what the config declares, or 0.
  int DeclaredWidth(Use use) const;

  // The input that `use` has to be as wide as, whichever of the two says so.
  std::optional<int> WidthPartner(Use use) const;

  // `layer "cost" (hinge_loss)`, and the same after the file and line of one of its fields.
  std::string Describe(int node) const;
  std::string Blame(int node, const std::string& field = "") const;

  // For an input that has a weight only if its layer asks.
  void NameParameter(int node, int input, std::string name) {
    nodes_[node].inputs[input].parameter = std::move(name);
  }

 private:
  void LinkStandIn(int index);

  std::shared_ptr<const ModelConfig> config_;
  std::shared_ptr<const SourceMap> source_;
  std::vector<Node> nodes_;
  std::map<std::string, int> by_name_;
  std::vector<int> data_nodes_;
  std::vector<int> objective_nodes_;
  bool takes_sequences_ = false;
};

}  // namespace paddle_mini
