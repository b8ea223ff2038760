#include "math/cpu/cpu_device.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {
namespace {

// The nce with sets of labels is here as its example has only one a row.
constexpr char kModel[] = R"pb(
  layers { name: "x" type: "data" size: 7 }
  layers { name: "score" type: "data" }
  layers { name: "class" type: "data" size: 7 }
  layers { name: "set" type: "data" size: 7 options { key: "form" value: "sparse" } }
  layers { name: "grade" type: "data" }
  layers { name: "weight" type: "data" }
  layers { name: "a" type: "bpr_loss" input: [ "x", "class", "weight" ] }
  layers { name: "b" type: "lambda_cost" input: [ "score", "grade" ] }
  layers { name: "c" type: "nce" input: [ "x", "set" ] }
  parameters { name: "_c.w0" initial_std: 1 }
  evaluators { type: "classification_error" input: [ "x", "class", "weight" ] top_k: 2 }
  evaluators { type: "classification_error" input: [ "x", "set" ] }
  evaluators { type: "sum" input: [ "x", "weight" ] }
  evaluators { type: "last-column-auc" input: [ "x", "grade" ] }
  evaluators { type: "precision_recall" input: [ "x", "class", "weight" ] }
  evaluators { type: "precision_recall" input: [ "x", "set" ] }
  evaluators { type: "pnpair" input: [ "score", "grade", "class", "weight" ] }
  evaluators { type: "rankauc" input: [ "score", "grade" ] }
  evaluators { type: "precision" input: [ "c", "set" ] top_k: 2 })pb";

Metrics Measure(Device& device) {
  const Network network = NetworkOf(kModel, device);
  const Weights weights = InitialWeights(device, network.parameters(), 1);
  Meter meter(network, /*training=*/false);
  Workspace workspace(network, weights, {.targets = meter.targets()});
  for (const int seed : {1, 2}) {
    const Feed feed = RandomFeed(network, 9, seed);
    workspace.Load(feed);
    workspace.Forward();
    meter.Add(workspace);
  }
  return meter.Finish(1);
}

using LegacyEvaluators = OnDevice;
PM_TEST_ON(LegacyEvaluators, "gpu");

TEST_P(LegacyEvaluators, AgreeWithTheCpu) {
  CpuDevice cpu;
  const Metrics expected = Measure(cpu), found = Measure(device());
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found[i].value, expected[i].value, 1e-4 * std::abs(expected[i].value))
        << found[i].name;
  }
}

}  // namespace
}  // namespace paddle_mini
