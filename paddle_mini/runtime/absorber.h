#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// A layer that can do the work of its only consumer too, so that its own output never goes to
// memory. Where a workspace has it do so, LayerCall::output() is as wide as the consumer's. Its
// activation is then a ReLU or none, and is applied afterwards, which must make no difference.
class Absorber {
 public:
  virtual bool CanAbsorb(const Layer& consumer) const = 0;

 protected:
  ~Absorber() = default;
};

}  // namespace paddle_mini
