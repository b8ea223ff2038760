#include "paddle_mini/runtime/workspace.h"

#include <set>
#include <thread>

#include "math/cpu/cpu_device.h"
#include "math/dense.h"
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

TEST(Workspace, InvertedDropoutScalesUpWhatTrainingKeeps) {
  CpuDevice cpu;
  const Network network = NetworkOf(R"(
      layers { name: "x" type: "data" size: 1 }
      layers { name: "h" type: "fc" input: "x" parameter: "w" size: 1000 drop_rate: 0.75 inverted_dropout: true }
      parameters { name: "w" initial_mean: 1 initial_std: 0 })",
                                    cpu);
  const Weights weights = InitialWeights(cpu, network.parameters(), 1);
  const Feed feed = {{.width = 1, .count = 1, .values = {3}}};
  Workspace workspace(network, weights, {.targets = {1}, .dropout = true});
  workspace.Load(feed, 9);
  workspace.Forward();
  const std::vector<float> kept = Download(cpu, workspace.output(1).value);
  EXPECT_NEAR(std::ranges::count(kept, 12.f), 250, 50);
  EXPECT_EQ(std::ranges::count(kept, 0.f) + std::ranges::count(kept, 12.f), 1000);
}

struct Predicted {
  std::vector<float> values;
  size_t buffers;
};

Predicted PredictLastNode(const Network& network, bool reuses_buffers) {
  const Weights weights = InitialWeights(network.device(), network.parameters(), 1);
  const int last = network.graph().num_nodes() - 1;
  Workspace workspace(network, weights, {.targets = {last}, .reuses_buffers = reuses_buffers});
  Feed feed;
  for (const int samples : {3, 9, 9}) {
    feed = RandomFeed(network, samples, 1);
    workspace.Load(feed);
    workspace.Forward();
  }
  std::set<const float*> buffers;
  for (int node = 0; node <= last; ++node) buffers.insert(workspace.output(node).value.data);
  return {Download(network.device(), workspace.output(last).value), buffers.size()};
}

TEST(Workspace, ReusingBuffersChangesNoLayersPrediction) {
  CpuDevice cpu;
  for (const std::string& type : LayerRegistry::Types()) {
    const Network network = NetworkOf(LayerRegistry::Find(type, "").example, cpu);
    EXPECT_EQ(PredictLastNode(network, true).values, PredictLastNode(network, false).values)
        << type;
  }
}

TEST(Workspace, ReusingBuffersChangesNoLayersGradients) {
  CpuDevice cpu;
  for (const std::string& type : LayerRegistry::Types()) {
    const Network network = NetworkOf(LayerRegistry::Find(type, "").example, cpu);
    const Weights weights = InitialWeights(cpu, network.parameters(), 1);
    const Feed feed = RandomFeed(network, 9, 1);
    const int last = network.graph().num_nodes() - 1;
    const auto gradients = [&](bool reuses_buffers) {
      Workspace workspace(network, weights,
                          {.targets = {last},
                           .gradients = Plan::Gradients::kParametersAndData,
                           .reuses_buffers = reuses_buffers});
      workspace.Load(feed);
      workspace.Forward();
      workspace.ClearParameterGradients();
      if (Gradient* top = workspace.gradient(last))
        PutScaled(cpu, 1, workspace.output(last).value, top->Next());
      workspace.Backward();
      std::vector<std::vector<float>> all;
      for (int i = 0; i < std::ssize(weights); ++i) {
        if (ParameterGradient* own = workspace.parameter_gradient(i))
          all.push_back(own->Download());
      }
      for (const int data : network.graph().data_nodes()) {
        if (Gradient* own = workspace.gradient(data)) all.push_back(Download(cpu, own->Sum()));
      }
      return all;
    };
    EXPECT_EQ(gradients(true), gradients(false)) << type;
  }
}

TEST(Workspace, ADeeperEncoderPredictsInNoMoreBuffers) {
  CpuDevice cpu;
  const auto predict = [&](int blocks, bool reuses_buffers) {
    const std::string config = Cat(R"(layers { name: "x" type: "data" size: 8 }
        layers { name: "y" type: "transformer" input: "x" size: 8 options { key: "blocks" value: ")",
                                   blocks, R"(" } })");
    return PredictLastNode(NetworkOf(config, cpu), reuses_buffers);
  };
  EXPECT_EQ(predict(12, true).buffers, predict(3, true).buffers);
  EXPECT_GT(predict(12, false).buffers, 100);
  EXPECT_EQ(predict(12, true).values, predict(12, false).values);
}

}  // namespace
}  // namespace paddle_mini
