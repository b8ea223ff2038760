#include "paddle_mini/runtime/workspace.h"

#include <thread>

#include "math/cpu/cpu_device.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

TEST(Workspace, ThreadsShareOneNetworkAndARowDoesNotDependOnItsBatch) {
  CpuDevice cpu;
  const Network network = NetworkOf(R"(
      layers { name: "x" type: "data" size: 37 }
      layers { name: "h" type: "fc" input: "x" size: 70 active_type: "relu" drop_rate: 0.5 }
      layers { name: "p" type: "fc" input: "h" size: 5 active_type: "softmax" })",
                                    cpu);
  const Weights weights = InitialWeights(cpu, network.parameters(), 1);
  const Rows all = RandomFeed(network, 120, 1)[0];
  const auto predict = [&](int batch_size) {
    Workspace workspace(network, weights, {.targets = {2}});
    std::vector<float> answers;
    for (auto first = all.values.begin(); first != all.values.end(); first += 37 * batch_size) {
      const Feed feed = {
          {.width = 37, .count = batch_size, .values = {first, first + 37 * batch_size}}};
      workspace.Load(feed);
      workspace.Forward();
      std::ranges::copy(Download(cpu, workspace.output(2).value), std::back_inserter(answers));
    }
    return answers;
  };
  const std::vector<float> expected = predict(120);
  std::vector<std::jthread> threads;
  for (const int batch_size : {1, 5, 8, 60}) {
    threads.emplace_back([&, batch_size] {
      for (int round = 0; round < 10; ++round) EXPECT_EQ(predict(batch_size), expected);
    });
  }
}

TEST(Workspace, DropoutZeroesInTrainingAndScalesInTesting) {
  CpuDevice cpu;
  const Network network = NetworkOf(R"(
      layers { name: "x" type: "data" size: 1 }
      layers { name: "h" type: "fc" input: "x" parameter: "w" size: 1000 drop_rate: 0.25 }
      parameters { name: "w" initial_mean: 1 initial_std: 0 })",
                                    cpu);
  const Weights weights = InitialWeights(cpu, network.parameters(), 1);
  const Feed feed = {{.width = 1, .count = 1, .values = {4}}};
  const auto run = [&](bool dropout) {
    Workspace workspace(network, weights, {.targets = {1}, .dropout = dropout});
    workspace.Load(feed, 9);
    workspace.Forward();
    return Download(cpu, workspace.output(1).value);
  };
  EXPECT_EQ(run(false), std::vector<float>(1000, 3));
  const std::vector<float> training = run(true);
  EXPECT_NEAR(std::ranges::count(training, 0.f), 250, 50);
  EXPECT_EQ(std::ranges::count(training, 0.f) + std::ranges::count(training, 4.f), 1000);
}

}  // namespace
}  // namespace paddle_mini
