#pragma once

#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// The classifier that a cost holds: a weight for each input before the label, and a bias. Each has
// a row for every unit, such as a class, and a unit's logit is b[u] + Σ W_i[u]·x_i. A batch picks
// a few units for each of its rows, and reads and updates only those.
class UnitWeights {
 public:
  UnitWeights(LayerSetup& setup, int units);

  int num_features() const { return static_cast<int>(weights_.size()); }
  ConstMatrixView weight(const LayerCall& call, int feature) const {
    return call.parameter(weights_[feature]);
  }
  // Null if there is none. It is left to the layer to add, in a kernel that it runs anyway.
  const float* bias(const LayerCall& call) const { return call.parameter(bias_).data; }

  // Adds the products to the logit of each entry of `picked`.
  void AddProducts(LayerCall& call, SparseView picked, float* logits) const;
  // Writes them for every unit.
  void AllProducts(LayerCall& call, MatrixView logits) const;
  // The same, with the bias.
  OnnxValue AllLogits(OnnxCall& call) const;

  // The values of `slopes` are the gradients of its entries' logits. It uses one scratch slot.
  void Backward(LayerCall& call, SparseView slopes, int slot) const;

 private:
  std::vector<ParameterId> weights_;
  ParameterId bias_;
};

// The option num_classes, or else the size of the label, which is the last input.
int NumClasses(LayerSetup& setup);
OptionSpec NumClassesOption();

}  // namespace paddle_mini
