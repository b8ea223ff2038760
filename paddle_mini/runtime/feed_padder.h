#pragma once

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// Rounds the sizes of batches up to a few shapes, so that a GPU can replay a recorded step on
// batches of bags, queries or sentences. Sparse rows gain entries that lie in no row, and sequences
// gain copies of the first row that lie in no sequence. Neither changes the cost or a gradient.
class FeedPadder {
 public:
  // `computed` says which nodes will run.
  FeedPadder(const Network& network, const std::vector<bool>& computed);

  // Valid until the next call.
  const Feed& Pad(const Feed& feed);

  // Whether the last Pad added rows, and the bound on the lengths in a data layer's sequences.
  bool added_rows() const { return added_rows_; }
  int padded_length(const Rows& rows) const;

 private:
  bool CanAddRows(const Rows& rows) const;

  bool takes_entries_ = true;
  bool takes_rows_ = true;
  bool needs_length_ = false;
  bool added_rows_ = false;
  Feed padded_;
};

}  // namespace paddle_mini
