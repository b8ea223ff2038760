#pragma once

#include <limits>
#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// How a node's rows relate to a batch's sequences, for the code that builds its batches.
struct RowLayout {
  static constexpr int kWholeSequence = std::numeric_limits<int>::max();

  int group;  // Nodes of one group have the same rows.
  // More than 1 after pooling. A transcript has lengths of its own, and is given 2, which any
  // labels fit into.
  int steps_per_row = 1;
  // The rows that pooling left are grouped again, as a query's documents are once each is a vector.
  bool in_lists = false;

  bool per_sequence() const { return steps_per_row == kWholeSequence; }
  int RowsFor(int steps) const { return per_sequence() ? 1 : (steps - 1) / steps_per_row + 1; }
};

// For each node, one that stands for all that have the same rows when the `needed` nodes are run.
std::vector<int> RowGroups(const Network& network, const std::vector<bool>& needed);

// One for each node.
std::vector<RowLayout> LayOutRows(const Network& network);

// Whether it is a sequence of labels that is not aligned with the rows that it labels, as CTC's is.
inline bool IsTranscript(const InputSpec& input) { return input.fewer_classes > 0; }

}  // namespace paddle_mini
