#pragma once

#include <map>
#include <string>
#include <vector>

#include "math/device.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// One forward and backward pass, with dropout off. Values are flat and row-major.
struct ProbeResult {
  using Values = std::map<std::string, std::vector<float>>;
  using Ids = std::map<std::string, std::vector<int>>;

  double cost = 0;  // The objective, summed over the batch.
  Values outputs;   // Of every layer that is not a data layer.
  Ids ids;  // Of the layers that choose ids. If that is all that one outputs, they are its values.
  Values gradients;  // Of every trainable parameter, and dense data that is not only a label or
                     // weight.
  std::vector<std::string> warnings;

  std::string ToJson() const;
};

// `feed_json` is a ProbeFeed; `feed_name` stands for it in messages.
ProbeResult Probe(const Config& config, const std::string& feed_json, const std::string& feed_name,
                  Device& device);

}  // namespace paddle_mini
