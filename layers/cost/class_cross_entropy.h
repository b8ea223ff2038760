#pragma once

#include <optional>

#include "paddle_mini/layer.h"

namespace paddle_mini {

// -ln p[label]; or, given `alpha`, that plus ln Z + alpha (ln Z)², where Z is the sum of the row.
// Where p came from a softmax or an exponential, it works from the logits.
class ClassCrossEntropy : public Layer {
 public:
  ClassCrossEntropy(LayerSetup& setup, std::optional<float> alpha);

  void Forward(LayerCall& call) const override;
  void Backward(LayerCall& call) const override;

 private:
  bool from_logits_ = true;
  bool normalises_;
  bool follows_softmax_ = false;
  float alpha_;
};

}  // namespace paddle_mini
