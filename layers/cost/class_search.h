#pragma once

#include "layers/cost/class_tree.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {

// An input of a hierarchical softmax, and the weights that each inner node has for it.
struct TreeFeature {
  ConstMatrixView x;
  ConstMatrixView weight;
};

struct ClassSearch {
  ClassTreeView tree;
  View<const TreeFeature> features;  // On the device.
  const float* bias;                 // It may be null.
  View<int> ids;
  MatrixView chances;
};

// Overwrites each row's `ids` and `chances` with its likeliest classes, best first. No class is
// likelier than the subtree that it is in, so dropping those below the k-th best loses nothing.
void FindLikeliestClasses(LayerCall& call, int scratch_slot, const ClassSearch& search);

}  // namespace paddle_mini
