#include <array>
#include <cmath>
#include <iostream>
#include <map>
#include <set>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "paddle_mini/base/memory.h"
#include "paddle_mini/base/stopwatch.h"
#include "paddle_mini/check/random_feed.h"
#include "trainer/optim/optimizer.h"
#include "trainer/run/trial.h"

namespace paddle_mini {
namespace {

constexpr double kSecondsToMeasure = 0.5;
constexpr int kWarmUpSteps = 3;

enum Phase { kForward, kBackward, kUpdate, kNumPhases };
using Seconds = std::map<int, std::array<double, kNumPhases>>;

class StepTimer {
 public:
  StepTimer(const Config& config, const Network& network, const Feed& feed)
      : feed_(feed),
        weights_(InitialWeights(network.device(), network.parameters(), config.proto.seed())),
        workspace_(network, weights_,
                   {.targets = network.graph().objective_nodes(),
                    .gradients = Plan::Gradients::kParameters,
                    .dropout = true,
                    .reuses_buffers = true}),
        objective_(network.device(), 1, 1) {
    objective_.Zero();
    std::set<int> taken;  // A shared parameter counts for the first layer that uses it.
    for (int node = 0; node < network.graph().num_nodes(); ++node) {
      std::vector<ParameterId> own = network.node(node).parameters;
      std::erase_if(own, [&](ParameterId id) { return !taken.insert(id.index).second; });
      if (own.empty() || !workspace_.computes(node)) continue;
      optimizers_.try_emplace(node, config, weights_, workspace_, own)
          .first->second.Prepare({.total_batches = 1}, 1);
    }
  }

  void Step(Seconds& seconds) {
    Stopwatch lap;
    const auto charge = [&](Phase phase) {
      return [&, phase](int node) {
        objective_.device().Wait();
        seconds[node][phase] += lap.seconds();
        lap = {};
      };
    };
    workspace_.Load(feed_);
    lap = {};
    workspace_.Forward(charge(kForward));
    workspace_.Backward(charge(kBackward));
    for (auto& [node, optimizer] : optimizers_) {
      optimizer.Update(objective_.data());
      charge(kUpdate)(node);
    }
    workspace_.ClearParameterGradients();
  }

 private:
  const Feed& feed_;
  Weights weights_;
  Workspace workspace_;
  Array<double> objective_;
  std::map<int, Optimizer> optimizers_;
};

std::string Report(const Graph& graph, const Seconds& seconds, int steps) {
  std::array<double, kNumPhases> totals = {};
  for (const auto& [node, phases] : seconds) {
    for (int phase = 0; phase < kNumPhases; ++phase) totals[phase] += phases[phase];
  }
  std::vector<std::vector<std::string>> rows = {
      {"layer", "type", "forward", "backward", "update", "share"}};
  const auto add = [&](const std::string& name, const std::string& type,
                       const std::array<double, kNumPhases>& phases) {
    rows.push_back({name, type});
    for (const double time : phases)
      rows.back().push_back(Cat(std::round(1e7 * time / steps) / 10));
    const auto sum = [](const auto& parts) {
      return parts[kForward] + parts[kBackward] + parts[kUpdate];
    };
    rows.back().push_back(Cat(std::round(100 * sum(phases) / sum(totals)), "%"));
  };
  for (const auto& [node, phases] : seconds)
    add(graph.node(node).name, graph.node(node).spec->type, phases);
  add("total", "", totals);
  return Align(rows);
}

}  // namespace

int TimeVerb(const Arguments& arguments) {
  Config config = ConfigFromFlags(arguments);
  // The same batch is run again and again, so the weights are not allowed to change.
  config.proto.mutable_opt_config()->set_learning_rate(1e-20);
  CheckOptimizerConfig(config);
  Devices devices(config);
  const int samples = config.proto.opt_config().batch_size();
  const Trial trial = PrepareTrial(config, samples, devices, std::cerr);
  if (trial.network.graph().objective_nodes().empty())
    Fail(config.source.At("model_config"),
         "the model has no cost, so there is no training step to time. Add one.");
  PrintWarnings(trial.network);
  RequireTrainingMemory(config, trial.network);
  if (!trial.feed) RequireBatchRoom(trial.network, samples);

  const Feed feed =
      trial.feed ? *trial.feed : RandomFeed(trial.network, samples, config.proto.seed());
  StepTimer timer(config, trial.network, feed);
  Seconds seconds;
  for (int step = 0; step < kWarmUpSteps; ++step) timer.Step(seconds);
  seconds.clear();
  int steps = 0;
  for (const Stopwatch watch; watch.seconds() < kSecondsToMeasure; ++steps) timer.Step(seconds);
  std::cout << "Microseconds for a batch of " << Count(feed[0].count, "row") << ", the mean of "
            << Count(steps, "step") << ":\n"
            << Report(trial.network.graph(), seconds, steps);
  return 0;
}

}  // namespace paddle_mini
