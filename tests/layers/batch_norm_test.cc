#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

using MovingStatistics = OnDevice;
PM_TEST_ON(MovingStatistics, "cpu", "gpu");

TEST_P(MovingStatistics, FollowOnlyFiniteTrainingBatches) {
  const Network network = NetworkOf(R"(layers { name: "x" type: "data" size: 2 }
                                       layers { name: "y" type: "batch_norm" input: "x"
                                                moving_average_fraction: 0.75 })",
                                    device());
  Weights weights = InitialWeights(device(), network.parameters(), 1);
  Workspace training(network, weights, {.targets = {1}, .dropout = true, .statistics = &weights});
  Workspace testing(network, weights, {.targets = {1}});
  const auto run = [&](Workspace& workspace, const std::vector<float>& values) {
    const Feed feed = {{.width = 2, .count = 2, .values = values}};
    workspace.Load(feed);
    workspace.Forward();
    return Download(device(), workspace.output(1).value);
  };
  const auto expect_statistics = [&](const std::vector<float>& means,
                                     const std::vector<float>& variances) {
    EXPECT_EQ(Download(weights[1]), means);
    EXPECT_EQ(Download(weights[2]), variances);
  };

  // The second column's variance, 16, would be lost in its mean's square.
  EXPECT_TRUE(AllNear(run(training, {2, 99996, 6, 100004}), std::vector<float>{-1, -1, 1, 1}));
  expect_statistics({1, 25000}, {1, 4});
  EXPECT_TRUE(AllNear(run(testing, {1, 25000, 4, 24996}), std::vector<float>{0, 0, 3, -2}));
  for (const float bad : {NAN, INFINITY, 3e38f}) run(training, {bad, 0, 0, -bad});
  expect_statistics({1, 25000}, {1, 4});
  run(training, {5, 0, 5, 0});
  expect_statistics({2, 18750}, {0.75, 3});
}

}  // namespace
}  // namespace paddle_mini
