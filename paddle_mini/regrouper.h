#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// A layer whose output does not have a row for each of its first input's. Its inputs keep their own
// rows and sequences, and it checks that they fit each other.
class Regrouper {
 public:
  struct Output {
    int rows;
    Sequences sequences = {};
    std::span<const int> host_starts = {};
  };

  // Called before Forward.
  virtual Output OutputRows(LayerCall& call) const = 0;

 protected:
  ~Regrouper() = default;
};

}  // namespace paddle_mini
