#include "math/cpu/cpu_device.h"
#include "paddle_mini/check/gradient_check.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/decoder.h"
#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

// The labels that the example's cost decodes, and then any probabilities that it gives them.
std::vector<float> Predictions(const std::string& type, Device& device) {
  const Network network = ExampleNetwork(type, device);
  const Weights weights = InitialWeights(device, network.parameters(), 1);
  const int cost = network.graph().num_nodes() - 1;
  Workspace workspace(network, weights, {.targets = TargetsFor(network, cost)});
  const Feed feed = RandomFeed(network, 9, 1);
  workspace.Load(feed);
  workspace.Forward();
  Array<int> labels(device, feed[0].count, 1);
  network.As<Decoder>(cost)->Decode(workspace.CallFor(cost), labels.view());
  std::vector<float> found;
  if (const auto* scorer = network.As<ClassScorer>(cost)) {
    Matrix marginals(device, feed[0].count, scorer->num_classes());
    scorer->ScoreAll(workspace.CallFor(cost), marginals.view());
    found = Download(marginals);
  }
  const std::vector<int> ids = Download(labels);
  found.insert(found.begin(), ids.begin(), ids.end());
  return found;
}

using SequenceCosts = OnDevice;
PM_TEST_ON(SequenceCosts, "gpu");

TEST_P(SequenceCosts, PredictAsOnTheCpu) {
  CpuDevice cpu;
  for (const char* type : {"crf", "ctc"})
    EXPECT_TRUE(AllNear(Predictions(type, device()), Predictions(type, cpu))) << type;
}

using RecurrentStep = OnDevice;
PM_TEST_ON(RecurrentStep, "ptx");

TEST_P(RecurrentStep, IsNotReplayedOnOtherLengths) {
  Device& gpu = device();
  const int earlier_replays = ptx::Calls().replays;
  const Network network = ExampleNetwork("lstmemory", gpu);
  const Weights weights = InitialWeights(gpu, network.parameters(), 1);
  Workspace workspace(network, weights, {.targets = {1}});
  Feed feed = RandomFeed(network, 4, 1);
  const int rows = feed[0].count;
  for (int round = 0; round < 10; ++round) {
    feed[0].sequence_starts = {0, round % 2 == 0 ? 1 : rows / 2, rows};
    workspace.Load(feed);
    gpu.RunStep(&workspace, workspace.shapes(), [&] { workspace.Forward(); });
    const std::vector<float> stepped = Download(gpu, workspace.output(1).value);
    workspace.Forward();
    EXPECT_TRUE(AllNear(stepped, Download(gpu, workspace.output(1).value)));
  }
  EXPECT_GE(ptx::Calls().replays - earlier_replays, 4);
}

}  // namespace
}  // namespace paddle_mini
