#include <filesystem>
#include <fstream>
#include <list>

#include "model/model_file.h"
#include "paddle_mini/base/files.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/run/callbacks/save_schedule.h"
#include "trainer/run/train.h"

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
  Config config = ShippedConfig(name);
  config.proto.set_save_dir(folder.path());
  for (const std::string& assignment : overrides) Override(config, assignment, "a test");
  return config;
}

struct StepCounter final : Callback {
  void OnBatchEnd(TrainState& /*state*/) override { ++batches; }

  int batches = 0;
};

// Returns how often it stopped.
int TrainInPieces(const Config& config, Device& device, int batches_a_piece) {
  CpuDevice host(2);
  for (int stops = 0;; ++stops) {
    StepCounter counter;
    try {
      Train(config, device, host, {.callbacks = {&counter}, .resume = true, .interrupted = [&] {
                                     return counter.batches == batches_a_piece;
                                   }});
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

// It asks for a stop only once a pass's batches are over, so the stop comes during validation.
struct ValidationStopper final : Callback {
  void OnBatchEnd(TrainState& state) override {
    asks_left = state.batch == state.num_batches ? 2 : 0;
  }
  bool IsAsked() { return --asks_left == 0; }

  int asks_left = 0;
};

TEST(Resumed, EveryJobStopsWhileReadingOrValidatingAndLosesNothing) {
  CpuDevice cpu;
  for (const auto& file : std::filesystem::directory_iterator(SourcePath("configs"))) {
    const std::string name = file.path().stem();
    if (file.path().extension() != ".pbtxt" || name.starts_with("fashion")) continue;
    SCOPED_TRACE(name);
    const ScratchFolder whole, pieces;
    const std::vector<std::string> settings = {"num_passes=2", "valid_share=0.2"};
    const Config config = Shipped(name, pieces, settings);
    EXPECT_THROW(Train(config, cpu, cpu, {.interrupted = [] { return true; }}), Interrupted);
    EXPECT_TRUE(std::filesystem::is_empty(pieces.path()));
    for (int pass = 1; pass <= 2; ++pass) {
      ValidationStopper stopper;
      EXPECT_THROW(Train(config, cpu, cpu,
                         {.callbacks = {&stopper},
                          .resume = true,
                          .interrupted = [&] { return stopper.IsAsked(); }}),
                   Interrupted);
    }
    Train(config, cpu, cpu, {.resume = true});
    Train(Shipped(name, whole, settings), cpu, cpu);
    EXPECT_TRUE(Outcome(whole.path()) == Outcome(pieces.path()));
  }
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
  ExpectSameInPieces(
      "recommend_accurate",
      {"num_passes=2", "negatives.size=8", "chosen.size=3", "item_table.size=3", "batch_size=200"},
      cpu, 2);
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

// Each pass takes so many seconds on its clock, and saving takes none. As a pass begins, it notes
// what is in the folder and keeps a copy, which is what killing the run would leave.
struct FolderWatch final : Callback {
  FolderWatch(std::string folder, double seconds_a_pass)
      : folder(std::move(folder)), seconds_a_pass(seconds_a_pass) {}

  void OnPassBegin(TrainState& state) override {
    const std::optional<uint64_t> found = ChecksumOf(folder + "/checkpoint.pmodel");
    if (std::exchange(checkpoint, found) != found) saved_passes.push_back(state.report.pass - 1);
    std::ifstream metrics(folder + "/metrics.jsonl");
    lines.push_back(std::count(std::istreambuf_iterator<char>(metrics), {}, '\n'));
    std::filesystem::copy(folder, copies.emplace_back().path());
    now += seconds_a_pass;
  }

  // Passes 2 and 6 are each the best so far.
  void OnPassEnd(TrainState& state) override {
    const int pass = state.report.pass;
    if (pass == failing_pass) Fail("a callback failed.");
    if (!state.report.refit)
      state.report.valid = {{"cost", pass == 6 ? 0.0 : pass == 2 ? 1 : 2, Metric::Better::kLower}};
  }

  PassReport Run(std::vector<std::string> overrides = {}, bool overwrite = false) {
    overrides.insert(overrides.begin(), {"num_passes=10", "hidden1.size=4", "hidden2.size=3",
                                         "learning_rate_schedule=constant", "save_dir=" + folder});
    CpuDevice cpu;
    checkpoint = ChecksumOf(folder + "/checkpoint.pmodel");
    return Train(
        RankingConfig(ScratchFolder(), overrides), cpu, cpu,
        {.overwrite = overwrite, .callbacks = {this}, .resume = !overwrite, .clock = [this] {
           return now;
         }});
  }

  std::string folder;
  double seconds_a_pass;
  int failing_pass = 0;
  double now = 0;
  std::optional<uint64_t> checkpoint;
  std::vector<int> saved_passes;
  std::vector<int64_t> lines;
  std::list<ScratchFolder> copies;
};

std::vector<int> SavedPasses(double seconds_a_pass, const std::vector<std::string>& more = {}) {
  const ScratchFolder folder;
  FolderWatch watch(folder.path(), seconds_a_pass);
  watch.Run(more);
  EXPECT_EQ(watch.lines, (std::vector<int64_t>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  return watch.saved_passes;
}

TEST(Checkpoints, FollowTheClockUnlessTheConfigSaysWhenWhileTheLogGrowsWithEachPass) {
  const std::vector<int> every_pass = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  EXPECT_EQ(SavedPasses(0), std::vector<int>());
  EXPECT_EQ(SavedPasses(0.25), (std::vector{4, 8}));
  EXPECT_EQ(SavedPasses(60), every_pass);
  EXPECT_EQ(SavedPasses(0, {"checkpoint_batches=1000000"}), every_pass);
}

TEST(Checkpoints, TakeAtMostATenthOfARunThatSavesBeforeItsEnd) {
  constexpr double kBytes = 1e9, kSecondsToSave = 8, kSecondsAPass = 3;
  double now = 0, saving = 0;
  SaveSchedule schedule([&] { return now; });
  for (int pass = 0; pass < 1000; ++pass) {
    now += kSecondsAPass;
    if (!schedule.IsDue(kBytes)) continue;
    schedule.Time(kBytes, [&] { now += kSecondsToSave; });
    saving += kSecondsToSave;
    EXPECT_LE(saving + kSecondsToSave, 0.1 * (now + kSecondsToSave));
  }
  EXPECT_GE(saving, 0.04 * now);
}

TEST(Resumed, ARunKilledBetweenCheckpointsEndsAsOneThatSavedEveryPass) {
  for (const std::vector<std::string>& more :
       {std::vector<std::string>(), {"valid_share=0.2", "refit=true"}}) {
    const ScratchFolder every_pass, sparse;
    EXPECT_EQ(FolderWatch(every_pass.path(), 60).Run(more).pass, 6);
    FolderWatch watch(sparse.path(), 0.25);
    watch.Run(more);
    EXPECT_TRUE(Outcome(sparse.path()) == Outcome(every_pass.path()));
    for (const ScratchFolder& killed : watch.copies) {
      EXPECT_EQ(FolderWatch(killed.path(), 0).Run(more).pass, 6);
      EXPECT_TRUE(Outcome(killed.path()) == Outcome(every_pass.path()));
    }
  }
}

TEST(Resumed, ARunKilledInsideASaveKeepsTheModelOfWhicheverCheckpointIsThere) {
  namespace fs = std::filesystem;
  const ScratchFolder folder, four, eight;
  FolderWatch(four.path(), 0).Run({"num_passes=4"});
  FolderWatch(eight.path(), 0).Run({"num_passes=8"});
  FolderWatch watch(folder.path(), 0.25);
  watch.Run();
  const auto left_after = [&](int pass) { return std::next(watch.copies.begin(), pass)->path(); };
  for (const int passes : {4, 8}) {
    const std::string killed = left_after(passes == 4 ? 7 : 8);
    fs::copy(eight.path() + "/model.pmodel", killed + "/checkpoint.best.pmodel");
    fs::copy(four.path() + "/model.pmodel", killed + "/model.pmodel",
             fs::copy_options::overwrite_existing);
    FolderWatch(killed, 0).Run({Cat("num_passes=", passes)});
    EXPECT_TRUE(Outcome(killed) == Outcome((passes == 4 ? four : eight).path()));
    EXPECT_FALSE(fs::exists(killed + "/checkpoint.best.pmodel"));
  }
}

TEST(Resumed, ARunThatFailedLeavesItsBestPassAndGoesOn) {
  const ScratchFolder whole, four;
  FolderWatch(whole.path(), 0).Run();
  FolderWatch(four.path(), 0).Run({"num_passes=4"});
  for (const double seconds_a_pass : {0.0, 0.25}) {
    for (const ScratchFolder* unbroken : {&whole, &four}) {
      const ScratchFolder folder;
      FolderWatch watch(folder.path(), seconds_a_pass);
      watch.failing_pass = 8;
      EXPECT_THROW(watch.Run(), Error);
      EXPECT_EQ(ChecksumOf(folder.path() + "/model.pmodel"),
                ChecksumOf(whole.path() + "/model.pmodel"));
      FolderWatch(folder.path(), 0).Run({unbroken == &whole ? "num_passes=10" : "num_passes=4"});
      EXPECT_TRUE(Outcome(folder.path()) == Outcome(unbroken->path()));
    }
  }
}

TEST(Resumed, AnotherRunDoesNotReplaceTheModelOfOneThatFailed) {
  const ScratchFolder folder;
  FolderWatch failing(folder.path(), 0);
  failing.failing_pass = 8;
  EXPECT_THROW(failing.Run(), Error);
  const auto rescued = ChecksumOf(folder.path() + "/model.pmodel");
  EXPECT_THROW(FolderWatch(folder.path(), 0).Run({"seed=2"}), Error);
  EXPECT_EQ(ChecksumOf(folder.path() + "/model.pmodel"), rescued);
}

TEST(Checkpoints, OfALargeModelLeaveAnEarlierRunWholeUntilTheFirst) {
  const ScratchFolder folder;
  FolderWatch(folder.path(), 0).Run();
  const std::string earlier = Outcome(folder.path());
  FolderWatch watch(folder.path(), 0);
  watch.Run({"num_passes=2", "hidden1.size=600", "hidden2.size=600"}, /*overwrite=*/true);
  EXPECT_TRUE(Outcome(watch.copies.back().path()) == earlier);
  FolderWatch small(folder.path(), 0);
  small.Run({"num_passes=3"}, /*overwrite=*/true);
  EXPECT_EQ(small.lines, (std::vector<int64_t>{2, 1, 2}));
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
