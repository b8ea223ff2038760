#pragma once

#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"

namespace paddle_mini {

// What one forward and backward pass gives, by the name of each parameter and dense data layer.
struct StepSums {
  double objective = 0;
  std::map<std::string, std::vector<float>> parameters = {};
  std::map<std::string, std::vector<float>> data = {};
};

// No parameter is 0, and each depends only on its name.
inline Weights WeightsByName(const Network& network) {
  Weights weights = InitialWeights(network.device(), network.parameters(), 1);
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i].Upload(RandomValues(weights[i].size(), SubKey(1, network.parameters()[i].name)));
  return weights;
}

inline StepSums SumsOfStep(const Network& network, const Feed& feed, bool pads = false,
                           bool reuses_buffers = false) {
  const Weights weights = WeightsByName(network);
  Workspace workspace(network, weights,
                      {.targets = network.graph().objective_nodes(),
                       .gradients = Plan::Gradients::kParametersAndData,
                       .pads = pads,
                       .reuses_buffers = reuses_buffers});
  workspace.Load(feed, 1);
  workspace.Forward();
  workspace.Backward();
  Array<double> objective = Uploaded(network.device(), std::vector{0.0});
  workspace.AddObjective(objective.data());
  StepSums sums{Download(objective)[0]};
  for (int i = 0; i < std::ssize(weights); ++i) {
    if (ParameterGradient* gradient = workspace.parameter_gradient(i))
      sums.parameters[network.parameters()[i].name] = gradient->Download();
  }
  for (size_t i = 0; i < feed.size(); ++i) {
    const DataSlot& slot = network.data()[i];
    if (Gradient* gradient = workspace.gradient(slot.node))
      sums.data[slot.name] = Download(network.device(), gradient->Sum().Rows(0, feed[i].count));
  }
  return sums;
}

}  // namespace paddle_mini
