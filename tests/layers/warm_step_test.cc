#include "paddle_mini/check/gradient_check.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

using EveryLayerInAStep = OnDevice;
PM_TEST_ON(EveryLayerInAStep, "ptx");

// The stand-in for CUDA fails a recorded step that allocates, uploads, downloads or waits.
TEST_P(EveryLayerInAStep, CanBeRecordedAndReplayedOnNewValues) {
  Device& gpu = device();
  for (const std::string& type : LayerRegistry::Types()) {
    SCOPED_TRACE(type);
    const ptx::CallCounts before = ptx::Calls();
    const Network network = ExampleNetwork(type, gpu);
    const Weights weights = InitialWeights(gpu, network.parameters(), 1);
    const int last = network.graph().num_nodes() - 1;
    Workspace workspace(
        network, weights,
        {.targets = {last}, .gradients = Plan::Gradients::kParametersAndData, .dropout = true});
    Feed feed = RandomFeed(network, 5, 1);
    const auto step = [&] {
      workspace.Forward();
      if (Gradient* arriving = workspace.gradient(last)) arriving->Sum();
      workspace.Backward();
      workspace.ClearParameterGradients();
    };
    for (int round = 0; round < 5; ++round) {
      for (float& value : feed[0].values) value *= 0.9f;
      workspace.Load(feed, round);
      gpu.RunStep(&workspace, workspace.shapes(), step);
    }
    EXPECT_GE(ptx::Calls().replays - before.replays, 2);
    EXPECT_EQ(ptx::Calls().downloads, before.downloads);
    const std::vector<float> replayed = Download(gpu, workspace.output(last).value);
    workspace.Forward();
    EXPECT_TRUE(AllNear(replayed, Download(gpu, workspace.output(last).value)));
  }
}

}  // namespace
}  // namespace paddle_mini
