#include "layers/cost/class_tree.h"

#include <bit>
#include <queue>
#include <tuple>

#include "paddle_mini/base/memory.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {

// Stored weights depend on this numbering, ties included.
ClassTree::ClassTree(Device& device, int num_classes, std::span<const int64_t> counts)
    : num_classes_(num_classes),
      depth_(static_cast<int>(std::bit_width(static_cast<unsigned>(num_classes - 1)))),
      branch_to_(device),
      child_(device) {
  if (counts.empty()) return;
  constexpr double kBytesOfClass = 48;
  RequireRoom(
      kBytesOfClass * num_classes, Cat("a Huffman tree of ", num_classes, " classes"),
      "Leave hsigmoid's num_classes and its label's size out, to infer them from the data.");
  using Subtree = std::tuple<int64_t, int, int>;  // Its count, its root and its height.
  std::priority_queue<Subtree, std::vector<Subtree>, std::greater<>> rarest;
  const int num_inner = num_classes - 1;
  for (int c = 0; c < num_classes; ++c) {
    // Counting an unseen class once keeps many of them from forming one long chain.
    const int64_t count = static_cast<size_t>(c) < counts.size() ? counts[c] : 0;
    rarest.emplace(std::max<int64_t>(count, 1), num_inner + c, 0);
  }
  std::vector<int> branch_to(num_inner + num_classes, -1),
      child(2 * static_cast<size_t>(num_inner));
  for (int inner = num_inner - 1; inner >= 0; --inner) {
    int64_t total = 0;
    int height = 0;
    for (int bit = 0; bit < 2; ++bit) {
      const auto [count, root, below] = rarest.top();
      rarest.pop();
      branch_to[root] = 2 * inner + bit;
      child[2 * inner + bit] = root;
      total += count;
      height = std::max(height, below + 1);
    }
    rarest.emplace(total, inner, height);
    depth_ = height;
  }
  branch_to_.Upload(branch_to);
  child_.Upload(child);
}

}  // namespace paddle_mini
