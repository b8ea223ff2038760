#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// A layer that can find the best labels for the whole sequences of its input 0. This needs no
// label, and none is there to read.
class Decoder {
 public:
  static constexpr int kNoLabel = -1;

  // Writes a label for each row of input 0, or kNoLabel where the row adds none.
  virtual void Decode(LayerCall& call, View<int> labels) const = 0;

 protected:
  ~Decoder() = default;
};

}  // namespace paddle_mini
