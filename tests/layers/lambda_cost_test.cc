#include "math/random.h"
#include "paddle_mini/runtime/workspace.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

using LambdaCost = OnDevice;
PM_TEST_ON(LambdaCost, "cpu", "gpu");

TEST_P(LambdaCost, MatchesAllPairsOnLongListsWithTies) {
  Rows scores{.width = 1, .sequence_starts = {0, 1, 3, 35, 68, 68, 1100}};
  scores.count = scores.sequence_starts.back();
  Rows grades = scores;
  Random random(1);
  for (int row = 0; row < scores.count; ++row) {
    scores.values.push_back(static_cast<float>(random.Below(40)) / 8);
    grades.values.push_back(static_cast<float>(random.Below(9)) / 2);
  }
  const Feed feed = {scores, grades};
  for (const char* setting :
       {"", "NDCG_num: 3 max_sort_size: 5", R"(options { key: "rank_by_label" value: "true" })",
        R"(options { key: "gain" value: "linear" })",
        R"(options { key: "norm_offset" value: "0.1" })"}) {
    const Network network =
        NetworkOf(Cat(R"(layers { name: "s" type: "data" } layers { name: "r" type: "data" }
                                             layers { name: "cost" type: "lambda_cost" input: ["s", "r"] )",
                      setting, "}"),
                  device());
    const Weights none;
    Workspace workspace(network, none,
                        {.targets = {2}, .gradients = Plan::Gradients::kParametersAndData});
    workspace.Load(feed);
    workspace.Forward();
    workspace.Backward();
    EXPECT_TRUE(AllNear(Download(device(), workspace.gradient(0)->Sum()),
                        network.As<RuleDefinedGradient>(2)->ReferenceGradient(
                            feed, std::vector<float>(scores.count, 1))))
        << setting;
  }
}

}  // namespace
}  // namespace paddle_mini
