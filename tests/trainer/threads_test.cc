#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

struct FinalState final : Callback {
  std::vector<float> weights;
  double cost = 0;
  const CpuDevice::LoopTimes* times = nullptr;
  int64_t loops_before = 0;
  int64_t most_loops_in_a_step = 0;

  void OnBatchBegin(TrainState& /*state*/) override { loops_before = times ? times->loops : 0; }
  void OnBatchEnd(TrainState& /*state*/) override {
    if (times) most_loops_in_a_step = std::max(most_loops_in_a_step, times->loops - loops_before);
  }
  void OnPassEnd(TrainState& state) override {
    cost = state.report.train[0].value;
    weights.clear();
    for (const Matrix& values : state.weights)
      std::ranges::copy(Download(values), std::back_inserter(weights));
  }
};

// Plain gradient descent does not magnify rounding, as the adaptive rules do.
FinalState TrainOn(int threads, const std::string& name, const std::vector<std::string>& overrides,
                   CpuDevice::LoopTimes* times = nullptr) {
  const ScratchFolder folder;
  Config config = ShippedConfig(name);
  for (const char* plain : {"learning_method=momentum", "learning_rate=0.002", "num_passes=1"})
    Override(config, plain, "a test");
  for (const std::string& assignment : overrides) Override(config, assignment, "a test");
  config.proto.set_save_dir(folder.path());
  config.proto.clear_early_stopping();
  CpuDevice cpu(threads);
  cpu.TimeLoopsInto(times);
  FinalState outcome;
  outcome.times = times;
  Train(config, cpu, cpu, {.callbacks = {&outcome}});
  return outcome;
}

const std::vector<std::pair<std::string, std::vector<std::string>>> kSlicedJobs = {
    {"rank_lambda", {}},
    {"rank_lambda", {"gradient_clipping_norm=0.05", "shuffle_buffer=40", "momentum=0.9"}},
    {"rank_pairwise", {}},
    {"recommend_softmax", {"negatives.size=16"}},
    {"recommend_bpr",
     {"negatives.size=2", "feeds.negatives.shared=false", "gradient_clipping_norm=1"}},
    {"recommend_accurate",
     {"negatives.size=16", "chosen.size=31", "item_table.size=31", "chosen.drop_rate=0.1",
      "item_table.drop_rate=0.1", "batch_size=135"}},
    {"recommend_next",
     {"negatives.size=2", "feeds.negatives.shared=false", "states.blocks=1", "states.ffn=8",
      "chosen.size=16", "item_table.size=16", "states.size=16"}},
    {"text_hsigmoid", {}},
    {"tagger_crf", {"to_forward.size=64", "to_backward.size=64", "feeds.spelling.buckets=512"}},
};

TEST(TrainingOnThreads, RepeatsItsBitsAndDiffersFromOneThreadOnlyInRounding) {
  for (const auto& [name, overrides] : kSlicedJobs) {
    const FinalState alone = TrainOn(1, name, overrides);
    for (const int threads : {2, 8, 64}) {
      SCOPED_TRACE(Cat(name, " on ", threads, " threads"));
      const FinalState shared = TrainOn(threads, name, overrides);
      EXPECT_NEAR(shared.cost, alone.cost, 1e-4 * alone.cost);
      EXPECT_TRUE(AllNear(shared.weights, alone.weights, 1e-4));
      // Here the caller runs every part, as it would if no other thread got a core.
      CpuDevice::LoopTimes times;
      const FinalState unaided = TrainOn(threads, name, overrides, &times);
      EXPECT_EQ(unaided.cost, shared.cost);
      EXPECT_TRUE(unaided.weights == shared.weights);
      if (threads == 2) {
        EXPECT_GE(unaided.most_loops_in_a_step, 2);
        EXPECT_LE(unaided.most_loops_in_a_step, 3);
      }
    }
  }
}

TEST(TrainingOnThreads, ClipsTheWholeBatchsErrorOfSharedNegatives) {
  const std::vector<std::string> overrides = {"negatives.size=16", "learning_rate=1",
                                              "item_table.error_clipping_threshold=0.001"};
  EXPECT_TRUE(AllNear(TrainOn(2, "recommend_softmax", overrides).weights,
                      TrainOn(1, "recommend_softmax", overrides).weights, 1e-5));
}

}  // namespace
}  // namespace paddle_mini
