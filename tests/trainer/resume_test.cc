#include <fstream>

#include "paddle_mini/files.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/train.h"

namespace paddle_mini {
namespace {

// Everything that a run leaves, but for its timings.
std::string Outcome(const std::string& folder) {
  std::string outcome = ReadSmallFile(folder + "/model.pmodel", "model");
  std::ifstream metrics(folder + "/metrics.jsonl");
  for (std::string line; std::getline(metrics, line);) {
    const size_t seconds = line.find("\"train_seconds\"");
    outcome += line.erase(seconds, line.find(',', seconds) - seconds);
  }
  return outcome;
}

Config Shipped(const std::string& name, const ScratchFolder& folder,
               const std::vector<std::string>& overrides) {
  Config config = ReadConfig(SourcePath(Cat("configs/", name, ".pbtxt")));
  config.proto.set_save_dir(folder.path());
  for (const std::string& assignment : overrides) Override(config, assignment, "a test");
  return config;
}

// Returns how often it stopped.
int TrainInPieces(const Config& config, Device& device, int batches_a_piece) {
  CpuDevice host(2);
  for (int stops = 0, batches = 0;; ++stops) {
    try {
      Train(config, device, host,
            {.resume = true, .interrupted = [&] { return ++batches % batches_a_piece == 0; }});
      return stops;
    } catch (const Interrupted&) {
    }
  }
}

void ExpectSameInPieces(const std::string& name, const std::vector<std::string>& overrides,
                        Device& device, int batches_a_piece) {
  SCOPED_TRACE(name);
  const ScratchFolder whole, pieces;
  EXPECT_EQ(TrainInPieces(Shipped(name, whole, overrides), device, 1'000'000), 0);
  EXPECT_GE(TrainInPieces(Shipped(name, pieces, overrides), device, batches_a_piece), 2);
  EXPECT_TRUE(Outcome(whole.path()) == Outcome(pieces.path()));
}

using Resuming = OnDevice;
PM_TEST_ON(Resuming, "cpu", "gpu");

TEST_P(Resuming, AfterEveryBatchGivesTheSameBitsWithShufflingDropoutAndAdam) {
  ExpectSameInPieces("rank_lambda", {"num_passes=2", "hidden1.size=4", "hidden2.size=3"}, device(),
                     1);
}

TEST(Resumed, TablesSamplersMomentumAndTrainingMetricsGiveTheSameBits) {
  CpuDevice cpu(2);
  ExpectSameInPieces("recommend_bpr",
                     {"num_passes=2", "batch_size=200", "valid_share=0.2", "momentum=0.5"}, cpu, 3);
  ExpectSameInPieces("text_softmax", {"num_passes=2", "bag.size=4", "feeds.text.buckets=99"}, cpu,
                     3);
  ExpectSameInPieces("text_hsigmoid", {"num_passes=2", "batch_size=64"}, cpu, 3);
}

TEST(Resumed, EarlyStoppingAndARefitGiveTheSameBits) {
  CpuDevice cpu(2);
  ExpectSameInPieces("click_through",
                     {"patience=2", "hidden1.size=4", "learning_rate=0.1", "feeds.numbers.bins=2",
                      "feeds.categories.buckets=50"},
                     cpu, 2);
}

struct StopAfter final : Callback {
  explicit StopAfter(const Options& options) : passes(options.Integer("passes")) {}
  void OnPassEnd(TrainState& state) override { state.stop |= state.report.pass == passes; }

  int passes;
};

const RegisterCallback<StopAfter> kStopAfter(
    {.type = "stop_after", .options = {{"passes", OptionType::kInteger, "1", "When to stop."}}});

TEST(Resumed, ARunThatAConfigsCallbackEndedStaysEndedUntilGivenMorePasses) {
  CpuDevice cpu;
  const ScratchFolder folder;
  Config config = RankingConfig(
      folder,
      {"num_passes=3", R"(callbacks={type: "stop_after" options {key: "passes" value: "2"}})"});
  EXPECT_EQ(Train(config, cpu, cpu).pass, 2);
  EXPECT_EQ(Train(config, cpu, cpu, {.resume = true}).pass, 2);
  config.proto.set_num_passes(4);
  EXPECT_EQ(Train(config, cpu, cpu, {.resume = true}).pass, 4);
}

}  // namespace
}  // namespace paddle_mini
