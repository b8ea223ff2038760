// Run under ThreadSanitizer, in a build that shares even the smallest loop among threads.

#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <numeric>
#include <thread>

#include "model/model_file.h"
#include "paddle_mini/check/checked_objective.h"
#include "paddle_mini/check/gradient_check.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/support/runs.h"
#include "trainer/eval/tester.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

constexpr int kThreads = 3;

void AddUpWithoutALock() {
  int total = 0;
  std::atomic<int> begun = 0;
  CpuDevice(kThreads).ParallelFor(kThreads, kThreads, [&](int begin, int /*end*/) {
    // Otherwise one thread might run every part.
    begun.fetch_add(1, std::memory_order_relaxed);
    while (begun.load(std::memory_order_relaxed) < kThreads) std::this_thread::yield();
    total += begin;
  });
}

TEST(Races, OneThatIsPlantedIsCaught) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(AddUpWithoutALock(), "data race");
}

class RacesAmong : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Races, RacesAmong, testing::Values(kThreads, 8, 64),
                         testing::PrintToStringParamName());

TEST_P(RacesAmong, NoLayerHasOne) {
  CpuDevice cpu(GetParam());
  for (const std::string& type : LayerRegistry::Types()) {
    const Network network = ExampleNetwork(type, cpu);
    const Weights weights = InitialWeights(cpu, network.parameters(), 1);
    const Feed feed = RandomFeed(network, 20, 1);
    CheckedObjective(network, weights, feed, 1).Differentiate();
  }
}

// The sample's first rows are enough, and queries are all the shorter.
Table FirstRows(const Config& config, const std::string& path) {
  const Table table = ReadTable(config, path);
  std::vector<int> rows(std::min(table.num_rows, 160));
  std::iota(rows.begin(), rows.end(), 0);
  return table.Take(rows);
}

TEST(Races, ReadingAStreamWhileTrainingHasNone) {
  const ScratchFolder folder;
  CpuDevice team(kThreads);
  const Config config = RankingConfig(folder, {"num_passes=2", "shuffle_buffer=8", "batch_size=4",
                                               "hidden1.size=4", "hidden2.size=4"});
  EXPECT_EQ(Train(config, team, team).pass, 2);
}

TEST_P(RacesAmong, ParsingFittingAndEncodingALargeFileHaveNone) {
  CpuDevice team(GetParam());
  for (const char* name : {"rank_lambda", "click_through", "text_softmax", "text_hsigmoid"}) {
    const Config config = ReadConfig(Cat(PM_SOURCE_DIR "/configs/", name, ".pbtxt"));
    const ScratchFolder folder;
    const std::string path = folder.path() + "/rows";
    for (std::ofstream rows(path); rows.tellp() < 500'000;)
      rows << std::ifstream(config.proto.data_config().train_data()).rdbuf();
    Source rows{ReadTable(config, path, /*like_training_data=*/true, team)};
    const int count = rows.table.num_rows;
    const Model model = FitModel(config, rows, team, team);
    const std::vector<int>& costs = model.network.graph().objective_nodes();
    EXPECT_EQ(PreprocessorOf(model, costs, Purpose::kTraining)
                  ->Encode(std::move(rows.table), team)
                  .num_rows,
              count);
  }
}

TEST_P(RacesAmong, NoJobHasOneInTrainingOrWhenCallersShareItsModel) {
  for (const auto& file : std::filesystem::directory_iterator(SourcePath("configs"))) {
    if (file.path().extension() != ".pbtxt") continue;
    Config config = ShippedConfig(file.path().stem());
    const std::string sample = config.proto.data_config().train_data();
    if (sample.find("/samples/") == std::string::npos) continue;
    SCOPED_TRACE(file.path());
    const ScratchFolder folder;
    config.proto.set_save_dir(folder.path());
    config.proto.set_num_passes(1);
    config.proto.clear_early_stopping();
    for (FeedConfig& feed : *config.proto.mutable_data_config()->mutable_feeds()) {
      if (feed.has_buckets() || feed.has_word_ngrams()) feed.set_buckets(64);
      if (feed.has_bins()) feed.set_bins(4);
    }
    CpuDevice team(GetParam()), alone;
    const auto read = [&](const std::string& path) -> std::optional<Table> {
      if (path.empty()) return std::nullopt;
      return FirstRows(config, path);
    };
    Train(config, team, team, {.read = read});

    const Model model = LoadModel(folder.path(), alone);
    const auto cost = [&] {
      Tester tester(model.network, model.weights, alone);
      Source rows{FirstRows(model.config, sample)};
      GroupQueries(model.schema, rows);
      const auto preprocessor = PreprocessorOf(model, tester.targets());
      return tester.Run(preprocessor->Encode(std::move(rows.table)))[0].value;
    };
    double other = 0;
    std::jthread caller([&] { other = cost(); });
    const double own = cost();
    caller.join();
    EXPECT_EQ(own, other);
  }
}

}  // namespace
}  // namespace paddle_mini
