#pragma once

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// Builds one layer of a network: checks its inputs' shapes, and answers its constructor.
class Network::NodeBuilder final : public LayerSetup {
 public:
  NodeBuilder(Network& network, int index);

  void Build();

  Device& device() const override { return network_.device(); }
  const Options& options() const override { return config_.options; }
  const LayerConfig& config() const override;
  int num_inputs() const override { return config_.num_layer_inputs(); }
  const Shape& input(int index) const override { return ShapeOf(index); }
  int RequiredSize() const override;
  void SetOutputWidth(int width) override { node_.shape.width = width; }
  void SetOutputImage(ImageSize size) override { node_.shape.image = size; }
  void SetOutputIds(int classes, int per_row) override;
  void SetOutputIsSequence(bool sequence) override { node_.shape.sequence = sequence; }
  void AcceptSize(int size) override { accepted_size_ = size; }
  ParameterId OwnParameter(const std::string& suffix, const ParameterShape& shape) override;
  ParameterId Weight(int input, const ParameterShape& shape) override;
  ParameterId Bias(const ParameterShape& shape) override;
  std::string_view ActivationOf(int input) const override {
    return graph_.node(config_.inputs[input].node).activation->name;
  }
  bool TakeLogits(int input, std::string_view activation) override;
  void LimitValues(int input, float most, const std::string& advice) override;
  [[noreturn]] void Reject(const std::string& field, const std::string& problem) const override;
  [[noreturn]] void RejectInput(int input, const std::string& need,
                                const std::string& advice) const override;
  void Warn(const std::string& problem) override;

 private:
  Shape& ShapeOf(int input) const { return network_.nodes_[config_.inputs[input].node].shape; }
  DataSlot* SlotOf(int input) const;
  int WantedWidth(int input) const;
  void ConnectInput(int input);
  void CheckIds(int input, int wanted, DataRule& rule) const;
  void FinishOutput();
  ParameterId Declare(const std::string& name, const ParameterShape& shape,
                      const std::string& field);

  Network& network_;
  const Graph& graph_;
  const int index_;
  const Graph::Node& config_;
  Node& node_;
  int accepted_size_ = 0;
  bool has_own_bias_ = false;
};

}  // namespace paddle_mini
