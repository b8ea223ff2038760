#pragma once

#include "data/batching/dataset.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// The vectors of a recommender's users (side 0) or items: a row for each sample of `data`. A user's
// dot product with an item is their score.
Matrix TowerVectors(const Network& network, const Weights& weights, int side, const Dataset& data,
                    CpuDevice& host);

// Picks the last step of each sequence, which is the one that has seen a whole history.
class LastSteps {
 public:
  explicit LastSteps(Device& device) : places_(device), picked_(device) {}

  // An empty sequence gives zeros. The view lasts until the next call.
  ConstMatrixView Of(const Argument& steps);

 private:
  std::vector<int> host_places_;
  Array<int> places_;
  Matrix picked_;
};

}  // namespace paddle_mini
