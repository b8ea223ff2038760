#pragma once

#include <span>

#include "math/matrix.h"
#include "math/scalar.h"

namespace paddle_mini {

// A binary tree with a leaf for each of C classes, for a kernel to walk. Inner nodes are numbered
// from the root, 0, to C - 2, and class c is node C - 1 + c. A branch is 2 * inner node + bit.
struct ClassTreeView {
  int num_classes;
  int depth;
  // Both are null for the complete tree, whose nodes are numbered as in a heap.
  const int* branch_to;
  const int* child;

  PM_HOST_DEVICE int num_inner() const { return num_classes - 1; }
  PM_HOST_DEVICE int BranchTo(int node) const { return branch_to ? branch_to[node] : node - 1; }
  PM_HOST_DEVICE int Child(int branch) const { return child ? child[branch] : branch + 1; }
};

// ln P(taking `bit`) at a node with this logit.
PM_HOST_DEVICE float LogChance(float logit, int bit) {
  return -Softplus(bit == 1 ? -logit : logit);
}

class ClassTree {
 public:
  // With no `counts`, the complete tree. Otherwise Huffman's, where common classes have short
  // paths.
  ClassTree(Device& device, int num_classes, std::span<const int64_t> counts);

  ClassTreeView view() const { return {num_classes_, depth_, branch_to_.data(), child_.data()}; }

 private:
  int num_classes_;
  int depth_;
  Array<int> branch_to_;
  Array<int> child_;
};

}  // namespace paddle_mini
