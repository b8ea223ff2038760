#include <numeric>

#include "math/dense.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

constexpr int kCost = 3, kRows = 5;

class Hsigmoid : public OnDevice {
 protected:
  Network Build(const std::string& tree, const std::vector<int64_t>& counts, float spread) {
    return NetworkOf(
        Cat(R"(layers { name: "a" type: "data" size: 35 } layers { name: "b" type: "data" size: 2 }
        layers { name: "label" type: "data" }
        layers { name: "cost" type: "hsigmoid" input: ["a", "b", "label"] options { key: "tree" value: ")",
            tree, R"(" } }
        parameters { name: "_cost.w0" initial_std: )",
            spread, R"( } parameters { name: "_cost.wbias" initial_std: )", spread, " }"),
        device(), {{"label", {static_cast<int>(counts.size()), Form::kIds, false, counts}}});
  }

  std::vector<float> ScoreAll(Workspace& workspace, int classes) {
    Matrix all(device(), kRows, classes);
    workspace.network().As<ClassScorer>(kCost)->ScoreAll(workspace.CallFor(kCost), all.view());
    return Download(all);
  }
};
PM_TEST_ON(Hsigmoid, "cpu", "gpu");

TEST_P(Hsigmoid, CostScoresAndSearchAllAgree) {
  for (const char* tree : {"complete", "huffman"}) {
    // A GPU searches only the last of these, and scores every class of the others.
    for (const int classes : {2, 3, 64, 301, (1 << 14) + 1}) {
      std::vector<int64_t> counts(classes);
      for (int c = 0; c < classes; ++c) counts[c] = 200 / (c + 1);
      const Network network = Build(tree, counts, 0.2f);
      const Weights weights = InitialWeights(device(), network.parameters(), 1);
      const Feed feed = RandomFeed(network, kRows, 1);
      Workspace workspace(network, weights, {.targets = {kCost}});
      workspace.Load(feed);
      workspace.Forward();
      const std::vector<float> costs = Download(device(), workspace.output(kCost).value),
                               all = ScoreAll(workspace, classes);
      for (int row = 0; row < kRows; ++row) {
        EXPECT_NEAR(std::accumulate(&all[row * classes], &all[row * classes] + classes, 0.0), 1,
                    1e-5);
        EXPECT_NEAR(costs[row], -std::log(all[row * classes + feed[2].ids[row]]), 1e-4);
      }
      const int k = std::min(classes, 7);
      Array<int> searched(device(), kRows, k), sorted(device(), kRows, k);
      Matrix searched_chances(device(), kRows, k), sorted_chances(device(), kRows, k);
      network.As<ClassScorer>(kCost)->ScoreTop(workspace.CallFor(kCost), searched.view(),
                                               searched_chances.view());
      TopK(device(), Uploaded(device(), all, classes).view(), sorted.view(), sorted_chances.view());
      EXPECT_EQ(Download(searched), Download(sorted));
      EXPECT_TRUE(AllNear(Download(searched_chances), Download(sorted_chances)));
    }
  }
}

TEST_P(Hsigmoid, HuffmanGivesCommonClassesShortPathsAndOnlyThoseAreTouched) {
  const Network network = Build("huffman", {1, 9, 1, 3}, 0);
  const Weights weights = InitialWeights(device(), network.parameters(), 1);
  Feed feed = RandomFeed(network, kRows, 1);
  feed[2].ids.assign(kRows, 3);
  Workspace workspace(network, weights,
                      {.targets = {kCost}, .gradients = Plan::Gradients::kParameters});
  workspace.Load(feed);
  workspace.Forward();
  workspace.Backward();
  EXPECT_EQ(
      Download(device(), View(workspace.parameter_gradient(0)->rows()->touched().count, 1, 1))[0],
      2);
  std::vector<float> first_row = ScoreAll(workspace, 4);
  first_row.resize(4);
  EXPECT_TRUE(AllNear(first_row, std::vector{0.125, 0.5, 0.125, 0.25}));
}

}  // namespace
}  // namespace paddle_mini
