#include "paddle_mini/base/text.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/support/runs.h"
#include "tests/support/steps.h"

namespace paddle_mini {
namespace {

// The first convolution is unfolded and the second is Winograd's. Their other settings vary.
std::string PooledConvolutions(std::string_view first, std::string_view second) {
  return Cat(R"(layers { name: "x" type: "data" size: 192 height: 16 width: 12 }
      layers { name: "y" type: "data" size: 3 }
      layers { name: "c1" type: "exconv" input: "x" num_filters: 16 options { key: "padding" value: "1" } )",
             first, R"( }
      layers { name: "p1" type: "pool" input: "c1" }
      layers { name: "c2" type: "exconv" input: "p1" num_filters: 32 )",
             second, R"( }
      layers { name: "p2" type: "pool" input: "c2" }
      layers { name: "out" type: "fc" input: "p2" size: 3 }
      layers { name: "cost" type: "square_error" input: ["out", "y"] })");
}

int WidthOfOutput(const Network& network, const Feed& feed, const std::string& layer) {
  const Weights weights = WeightsByName(network);
  Workspace workspace(network, weights,
                      {.targets = network.graph().objective_nodes(),
                       .gradients = Plan::Gradients::kParameters,
                       .reuses_buffers = true});
  workspace.Load(feed);
  workspace.Forward();
  return workspace.output(network.graph().Find(layer, "")).value.cols;
}

using Absorbing = OnDevice;
PM_TEST_ON(Absorbing, "cpu", "cpu_avx2", "cpu_baseline");

TEST_P(Absorbing, APoolingChangesNoCostOrGradient) {
  constexpr std::string_view kRelu = R"(active_type: "relu")";
  const std::tuple<std::string_view, std::string_view, bool> kCases[] = {
      {kRelu, kRelu, true},
      {"bias: false", "", true},
      {R"(active_type: "abs")", kRelu, false},
      {"drop_rate: 0.5", kRelu, false},
      {R"(options { key: "shared_biases" value: "false" })", kRelu, false}};
  for (const auto& [first, second, absorbs] : kCases) {
    SCOPED_TRACE(first);
    const Network network = NetworkOf(PooledConvolutions(first, second), device());
    Feed feed = RandomFeed(network, 41, 1);
    std::fill_n(feed[0].values.begin(), 36, 0.f);  // The pixels of the top windows are tied.
    EXPECT_EQ(WidthOfOutput(network, feed, "c1"), absorbs ? 16 * 48 : 16 * 192);
    EXPECT_EQ(WidthOfOutput(network, feed, "c2"), 32 * 6);
    const StepSums apart = SumsOfStep(network, feed);
    const StepSums fused = SumsOfStep(network, feed, /*pads=*/false, /*reuses_buffers=*/true);
    EXPECT_NEAR(fused.objective, apart.objective, 1e-5 * apart.objective);
    for (const auto& [name, gradient] : apart.parameters)
      EXPECT_TRUE(AllNear(fused.parameters.at(name), gradient, 1e-4)) << name;
    EXPECT_TRUE(AllNear(fused.data.at("x"), apart.data.at("x"), 1e-4));
  }
}

}  // namespace
}  // namespace paddle_mini
