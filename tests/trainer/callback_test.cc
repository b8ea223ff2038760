#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

struct Recorder final : Callback {
  std::string events;

  void OnTrainBegin(TrainState& /*state*/) override { events += '<'; }
  void OnPassBegin(TrainState& /*state*/) override { events += '['; }
  void OnBatchBegin(TrainState& /*state*/) override { events += '('; }
  void OnBatchEnd(TrainState& state) override {
    events += Cat(state.batch, ')');
    state.stop = state.report.pass == 2;
  }
  void OnPassEnd(TrainState& state) override { events += Cat(state.report.test.back().name, ']'); }
  void OnTrainEnd(TrainState& /*state*/) override { events += '>'; }
};

TEST(Callbacks, AreCalledInOrderAndCanStopTheRun) {
  CpuDevice cpu;
  const ScratchFolder folder;
  Recorder recorder;
  const PassReport kept =
      Train(RankingConfig(folder, {"batch_size=40"}), cpu, cpu, {.callbacks = {&recorder}});
  EXPECT_EQ(recorder.events, "<[(1)(2)ndcg@10][(1)ndcg@10]>");
  EXPECT_EQ(kept.pass, 2);
}

struct ScriptedValidation final : Callback {
  Metric::Better better;
  double cost_slope = 0;

  void OnPassEnd(TrainState& state) override {
    const double values[] = {0.5, 0.5, 0.63, 0.63};
    state.report.valid = {{"cost", 1 + cost_slope * state.report.pass, Metric::Better::kLower},
                          {"scripted", values[state.report.pass - 1], better}};
  }
};

TEST(Callbacks, TheFirstBestPassIsKeptInEachMetricsDirection) {
  CpuDevice cpu;
  for (const auto& [better, best] :
       {std::pair(Metric::Better::kHigher, 3), std::pair(Metric::Better::kLower, 1)}) {
    const ScratchFolder folder;
    ScriptedValidation script;
    script.better = better;
    EXPECT_EQ(
        Train(RankingConfig(folder, {"num_passes=4"}), cpu, cpu, {.callbacks = {&script}}).pass,
        best);
  }
}

TEST(Callbacks, TheLowerCostBreaksATie) {
  CpuDevice cpu;
  const ScratchFolder folder;
  ScriptedValidation script;
  script.better = Metric::Better::kHigher;
  script.cost_slope = -0.1;
  EXPECT_EQ(Train(RankingConfig(folder, {"num_passes=4"}), cpu, cpu, {.callbacks = {&script}}).pass,
            4);
}

}  // namespace
}  // namespace paddle_mini
