#include <numeric>
#include <set>

#include "data/table.h"
#include "math/dense.h"
#include "math/padding.h"
#include "paddle_mini/check/gradient_check.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

// These hold every layer that claims independent_samples to the claim.

struct StepResult {
  std::vector<float> sums;                      // The objective, and the parameters' gradients.
  std::vector<std::vector<float>> by_data_row;  // Each data layer's gradient.
  bool padded = false;
};

// The objective is the example's costs, plus half the sum of the squares of its last output.
StepResult StepOn(const Network& network, const Feed& feed, bool pads) {
  Device& device = network.device();
  std::vector<Parameter> parameters = network.parameters();
  for (Parameter& parameter : parameters) parameter.initial_std = 0.5f;
  const Weights weights = InitialWeights(device, parameters, 1);
  std::vector<int> nodes(network.graph().num_nodes());
  std::iota(nodes.begin(), nodes.end(), 0);
  Workspace workspace(network, weights,
                      {.targets = nodes,
                       .gradients = Plan::Gradients::kParametersAndData,
                       .dropout = true,
                       .pads = pads});
  workspace.Load(feed, 1);
  workspace.Forward();
  if (Gradient* arriving = workspace.gradient(nodes.back())) {
    const Argument& output = workspace.output(nodes.back());
    PutScaled(device, 1, output.value, arriving->Next());
    ZeroPadding(device, output.sequences, arriving->Sum());
  }
  workspace.Backward();

  Array<double> objective = Uploaded(device, std::vector{0.0});
  workspace.AddObjective(objective.data());
  StepResult result{{static_cast<float>(Download(objective)[0])}};
  for (int i = 0; i < std::ssize(weights); ++i) {
    if (ParameterGradient* gradient = workspace.parameter_gradient(i))
      std::ranges::copy(gradient->Download(), std::back_inserter(result.sums));
  }
  for (size_t i = 0; i < feed.size(); ++i) {
    const int node = network.data()[i].node;
    result.padded |= workspace.output(node).rows > feed[i].count;
    if (Gradient* gradient = workspace.gradient(node))
      result.by_data_row.push_back(Download(device, gradient->Sum().Rows(0, feed[i].count)));
  }
  return result;
}

Feed SamplesOf(const Feed& feed, int begin, int end) {
  Feed slice;
  for (const Rows& all : feed) {
    const std::vector<int>& starts = all.sequence_starts;
    const int first = starts.empty() ? begin : starts[begin];
    std::vector<int> rows((starts.empty() ? end : starts[end]) - first);
    std::iota(rows.begin(), rows.end(), first);
    Rows& own = slice.emplace_back(
        Rows{.form = all.form, .width = all.width, .numbers = {first}, .first_sample = begin});
    AppendRows(all, rows, own);
    for (int i = begin; !starts.empty() && i <= end; ++i)
      own.sequence_starts.push_back(starts[i] - first);
  }
  return slice;
}

bool ClaimsIndependence(const Network& network) {
  for (int index = 0; index < network.graph().num_nodes(); ++index) {
    const Graph::Node& node = network.graph().node(index);
    if (!node.is_data() && !node.spec->independent_samples) return false;
  }
  return true;
}

using IndependentSamples = OnDevice;
PM_TEST_ON(IndependentSamples, "cpu", "gpu");

TEST_P(IndependentSamples, GiveTheSameGradientsInSlices) {
  constexpr int kSamples = 11, kCut = 4;
  int checked = 0;
  for (const std::string& type : LayerRegistry::Types()) {
    SCOPED_TRACE(type);
    const Network network = ExampleNetwork(type, device());
    // Slicing sampled negatives takes the batcher, so tests/trainer/threads_test.cc has those.
    if (!ClaimsIndependence(network) || network.graph().matcher()) continue;
    const Feed feed = RandomFeed(network, kSamples, 1);
    const StepResult whole = StepOn(network, feed, false);
    StepResult first = StepOn(network, SamplesOf(feed, 0, kCut), false);
    const StepResult second = StepOn(network, SamplesOf(feed, kCut, kSamples), false);
    std::ranges::transform(first.sums, second.sums, first.sums.begin(), std::plus());
    EXPECT_TRUE(AllNear(first.sums, whole.sums, 1e-4));
    for (size_t i = 0; i < whole.by_data_row.size(); ++i) {
      std::ranges::copy(second.by_data_row[i], std::back_inserter(first.by_data_row[i]));
      EXPECT_TRUE(AllNear(first.by_data_row[i], whole.by_data_row[i], 1e-4));
    }
    ++checked;
  }
  EXPECT_GE(checked, 50);
}

TEST_P(IndependentSamples, GiveTheSameGradientsWhenPadded) {
  std::set<std::string> padded_types;
  for (const std::string& type : LayerRegistry::Types()) {
    SCOPED_TRACE(type);
    const Network network = ExampleNetwork(type, device());
    for (const int samples : {3, 9}) {
      const Feed feed = RandomFeed(network, samples, samples);
      const StepResult plain = StepOn(network, feed, false), padded = StepOn(network, feed, true);
      EXPECT_TRUE(AllNear(padded.sums, plain.sums, 1e-4));
      for (size_t i = 0; i < plain.by_data_row.size(); ++i)
        EXPECT_TRUE(AllNear(padded.by_data_row[i], plain.by_data_row[i], 1e-4));
      if (padded.padded) padded_types.insert(type);
    }
  }
  for (const char* type :
       {"crf", "expand", "gated_recurrent", "lambda_cost", "lstmemory", "pair_score"})
    EXPECT_TRUE(padded_types.contains(type)) << type;
}

}  // namespace
}  // namespace paddle_mini
