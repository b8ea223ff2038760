#pragma once

#include <optional>
#include <string>
#include <vector>

#include "paddle_mini/graph/network.h"

namespace paddle_mini {

struct GradientReport {
  // One parameter, or one dense data layer.
  struct Item {
    std::string name;
    int checked = 0;         // Values whose gradient was compared.
    int stepped_round = 0;   // Values that lay on a kink, and were moved off it first.
    double worst_error = 0;  // As a share of the item's largest gradient.
    std::string problem;     // Empty if it passed.
  };

  std::vector<Item> items;

  bool passed() const;
  std::string Table() const;
};

// Compares Backward with finite differences of Forward, for every trainable parameter and every
// dense input, and catches an error of 1%. The seed draws the weights, the dropout, and the batch
// if there is no `feed`.
GradientReport CheckGradients(const Network& network, uint64_t seed, std::optional<Feed> feed = {});

// The network of a registered layer type's example.
Network ExampleNetwork(const std::string& type, Device& device);

}  // namespace paddle_mini
