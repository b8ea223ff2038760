#pragma once

#include "layers/dense/column_parameter.h"
#include "layers/dense/projection.h"

namespace paddle_mini {

// What mixed and concat2 share: a projection for each input that no operator takes, and the bias.
class ProjectedLayer : public Layer, public OnnxForm {
 public:
  // For the registration.
  static const InputSpec* InputAt(const LayerConfig& config, int input);
  static std::vector<OptionSpec> BiasOptions();

 protected:
  // Null for an operator's input.
  static const ProjectionConfig* ProjectionAt(const LayerConfig& config, int input);

  void SetWidth(LayerSetup& setup, int width);

  // These do nothing unless the bias is shared, as the network applies a plain one.
  void AddBias(LayerCall& call) const;
  void BackwardBias(LayerCall& call) const;
  OnnxValue WithBias(OnnxCall& call, OnnxValue out) const;

 private:
  ColumnParameter shared_bias_;
};

}  // namespace paddle_mini
