#include "math/cpu/cpu_device.h"
#include "paddle_mini/check/checked_objective.h"
#include "paddle_mini/check/gradient_check.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

// A layer gets all of these by being registered.

void ExpectSameAsCpu(const std::string& config, Device& device, int samples,
                     bool positive = false) {
  CpuDevice cpu;
  std::vector<std::vector<float>> results[2];
  for (const int side : {0, 1}) {
    const Network network = NetworkOf(config, side == 0 ? cpu : device);
    std::vector<Parameter> parameters = network.parameters();
    for (Parameter& parameter : parameters) {
      parameter.initial_std = positive ? 0.05f : 0.5f;
      parameter.initial_mean = positive ? 0.5f : 0;
    }
    const Weights weights = InitialWeights(network.device(), parameters, 1);
    const Feed feed = RandomFeed(network, samples, 1, positive);
    CheckedObjective objective(network, weights, feed, 1);
    objective.Differentiate();
    for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
      if (!parameters[i].is_static) results[side].push_back(objective.ParameterGradient(i));
    }
    for (const DataSlot& slot : network.data()) {
      if (slot.shape.form == Form::kDense)
        results[side].push_back(objective.DataGradient(slot.node));
    }
    const std::vector<double> terms = objective.Terms();
    results[side].emplace_back(terms.begin(), terms.end());
  }
  for (size_t i = 0; i < results[0].size(); ++i)
    EXPECT_TRUE(AllNear(results[1][i], results[0][i], 1e-4)) << "result " << i;
}

using EveryLayer = OnDevice;
PM_TEST_ON(EveryLayer, "cpu_baseline", "gpu");

TEST_P(EveryLayer, AgreesWithTheCpu) {
  for (const std::string& type : LayerRegistry::Types()) {
    SCOPED_TRACE(type);
    for (const int samples : {1, 37})
      ExpectSameAsCpu(LayerRegistry::Find(type, "").example, device(), samples);
  }
}

TEST_P(EveryLayer, AgreesWithTheCpuUnderEveryActivation) {
  for (const Activation& activation : Activations()) {
    SCOPED_TRACE(activation.name);
    ExpectSameAsCpu(
        Cat(R"(layers { name: "x" type: "data" size: 3 } layers { name: "y" type: "fc" input: "x" size: )",
            activation.name == "sequence_softmax" ? 1 : 75,
            activation.name.ends_with("softmax") ? "" : " drop_rate: 0.2",
            " active_type: ", Quote(activation.name), " }"),
        device(), 9, /*positive=*/true);
  }
}

// A GPU gives a row this long a whole block.
TEST_P(EveryLayer, AgreesWithTheCpuOnLongRows) {
  const std::string inputs =
      R"(layers { name: "x" type: "data" size: 3 } layers { name: "label" type: "data" }
                                layers { name: "y" type: "fc" input: "x" size: 4500 )";
  for (
      const char* rest :
      {R"(active_type: "softmax" } layers { name: "cost" type: "multi-class-cross-entropy" input: ["y", "label"] })",
       R"(active_type: "tanh" drop_rate: 0.1 } layers { name: "cost" type: "square_error" input: ["y", "label"] })"})
    ExpectSameAsCpu(inputs + rest, device(), 3);
}

TEST_P(EveryLayer, PassesTheGradientCheck) {
  for (const std::string& type : LayerRegistry::Types()) {
    const GradientReport report = CheckGradients(ExampleNetwork(type, device()), 1);
    EXPECT_TRUE(report.passed()) << type << "\n" << report.Table();
  }
}

}  // namespace
}  // namespace paddle_mini
