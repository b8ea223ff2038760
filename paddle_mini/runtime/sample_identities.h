#pragma once

#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// Hashes, for each sample, all the data that one node is computed from. The node's own values could
// not show which samples are the same, because dropout makes them differ.
class SampleIdentities {
 public:
  SampleIdentities(const Network& network, int node);

  int node() const { return node_; }
  void Load(const Feed& feed);
  // Empty if the data layers differ in their number of samples.
  const std::vector<uint64_t>& on_host() const { return hashes_; }
  const uint64_t* on_device() const { return copy_.data(); }

 private:
  int node_;
  std::vector<int> slots_;
  std::vector<uint64_t> hashes_;
  Array<uint64_t> copy_;
};

}  // namespace paddle_mini
