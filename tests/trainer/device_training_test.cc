#include <fstream>

#include "math/random.h"
#include "model/model_file.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/eval/tester.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

// Sparse rows, tables updated by rows, dropout, several costs, a schedule, clipping and a short
// last batch. Every row has three features, so the steps have a shape that recurs.
Config ClassifierConfig(const ScratchFolder& folder) {
  const std::string path = folder.path() + "/data";
  std::ofstream file(path);
  Random random(1);
  for (int row = 0; row < 100; ++row) {
    file << row % 5 << " " << 1 + row % 5 << ":1 " << 10 + random.Below(900) << ":0.5 "
         << 1000 + random.Below(900) << ":0.5\n";
  }
  return ParseConfig(Cat(R"(model_config {
      layers { name: "x" type: "data" } layers { name: "label" type: "data" }
      layers { name: "h" type: "fc" input: "x" size: 9 active_type: "tanh" drop_rate: 0.1 error_clipping_threshold: 5 }
      layers { name: "p" type: "fc" input: "h" active_type: "softmax" }
      layers { name: "flat" type: "multi-class-cross-entropy" input: ["p", "label"] }
      layers { name: "tree" type: "hsigmoid" input: ["h", "label"] options { key: "tree" value: "huffman" } coeff: 0.5 } }
    opt_config { learning_method: "adam" learning_rate: 0.05 adam_epsilon: 1e-4 batch_size: 16 weight_decay: 0.001
                 gradient_clipping_norm: 0.5 learning_rate_schedule: "cosine" warmup_batches: 3 }
    num_passes: 4 data_config { format: "libsvm" train_data: )",
                         Quote(path), " test_data: ", Quote(path),
                         " } save_dir: ", Quote(folder.path())));
}

// A shipped config, made small, and tested on a share of its sample.
Config JobConfig(const std::string& name, const ScratchFolder& folder,
                 const std::vector<std::string>& overrides) {
  Config config = ShippedConfig(name);
  for (const std::string& assignment : overrides) Override(config, assignment, "a test");
  config.proto.set_save_dir(folder.path());
  config.proto.set_num_passes(1);
  config.proto.mutable_data_config()->set_valid_share(0.2);
  return config;
}

std::vector<float> ValuesOf(const Metrics& metrics) {
  std::vector<float> values;
  for (const Metric& metric : metrics) values.push_back(static_cast<float>(metric.value));
  return values;
}

Metrics TestSavedModel(const Config& config, Device& device) {
  CpuDevice host;
  const Model model = LoadModel(config.proto.save_dir(), device);
  Tester tester(model.network, model.weights, host);
  return tester.Run(PreprocessorOf(model, tester.targets())
                        ->Encode(ReadTable(config, config.proto.data_config().test_data())));
}

using Training = OnDevice;
PM_TEST_ON(Training, "gpu");

TEST_P(Training, FollowsTheCpuAndItsModelLoadsOnEitherDevice) {
  CpuDevice cpu;
  const ScratchFolder folder;
  for (const Config& config :
       {ClassifierConfig(folder),
        RankingConfig(folder, {"num_passes=3", "batch_size=4", "hidden1.size=8", "hidden2.size=5",
                               "adam_epsilon=1e-4"})}) {
    const PassReport on_cpu = Train(config, cpu, cpu, {.overwrite = true});
    EXPECT_TRUE(AllNear(ValuesOf(TestSavedModel(config, device())), ValuesOf(on_cpu.test), 1e-4));
    const PassReport on_device = Train(config, device(), cpu, {.overwrite = true});
    EXPECT_TRUE(AllNear(ValuesOf(on_device.train), ValuesOf(on_cpu.train), 1e-3));
    EXPECT_TRUE(AllNear(ValuesOf(on_device.test), ValuesOf(on_cpu.test), 1e-3));
    EXPECT_TRUE(AllNear(ValuesOf(TestSavedModel(config, cpu)), ValuesOf(on_device.test), 1e-4));
  }
}

// The first of two ranks, the other of which does just the same.
class Twins final : public Ranks {
 public:
  Twins() { all = {0, 2}; }

  void StartSum(std::span<float> values) override { Double(values); }
  void StartSum(std::span<double> values) override { Double(values); }
  std::vector<std::string_view> Gather(std::string_view own) override { return {own, own}; }

 private:
  static void Double(auto values) {
    for (auto& value : values) value *= 2;
  }
};

TEST_P(Training, ExchangesGradientsAsTheCpuDoes) {
  CpuDevice cpu;
  const ScratchFolder folder;
  Twins twins;
  const TrainOptions options{.overwrite = true, .ranks = &twins};
  const PassReport on_cpu = Train(ClassifierConfig(folder), cpu, cpu, options);
  const PassReport on_device = Train(ClassifierConfig(folder), device(), cpu, options);
  EXPECT_TRUE(AllNear(ValuesOf(on_device.train), ValuesOf(on_cpu.train), 1e-3));
  EXPECT_TRUE(AllNear(ValuesOf(on_device.test), ValuesOf(on_cpu.test), 1e-3));
}

TEST_P(Training, RunsTheSamplersAndEveryKindOfMetric) {
  CpuDevice cpu;
  const ScratchFolder folder;
  for (const Config& config : {
           JobConfig(
               "recommend_softmax", folder,
               {"user_table.size=4", "item_table.size=4", "negatives.size=6", "batch_size=128"}),
           JobConfig("recommend_bpr", folder,
                     {"user_vector.size=4", "item_vector.size=4", "negatives.size=2",
                      "feeds.negatives.shared=false"}),
           JobConfig("text_hsigmoid", folder, {"bag.size=4", "batch_size=32"}),
           JobConfig("similarity_cos", folder,
                     {"left_bag.size=8", "right_bag.size=8", "feeds.left.buckets=64"}),
           JobConfig(
               "rank_pairwise", folder,
               {"hidden1.size=6", "hidden2.size=5", "adam_epsilon=1e-4", "evaluators[0].type=map"}),
           JobConfig("multilabel", folder, {"hidden.size=5"}),
       }) {
    const PassReport on_cpu = Train(config, cpu, cpu, {.overwrite = true});
    EXPECT_TRUE(AllNear(ValuesOf(Train(config, device(), cpu, {.overwrite = true}).valid),
                        ValuesOf(on_cpu.valid), 1e-2))
        << on_cpu.ToJson();
  }
}

TEST_P(Training, NamesTheSameDivergentBatchAsTheCpu) {
  CpuDevice cpu;
  const ScratchFolder folder;
  const Config config =
      RankingConfig(folder, {"learning_method=momentum", "learning_rate=1e20", "batch_size=4"});
  const auto failure = [&](Device& where) -> std::string {
    try {
      Train(config, where, cpu);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_NE(failure(cpu).find("diverged in pass 1, batch 2: layer \"hidden2\""), std::string::npos)
      << failure(cpu);
  EXPECT_EQ(failure(device()), failure(cpu));
}

// Compares the counts at the start of the last pass with those after its last batch.
struct LastPassCounts final : Callback {
  ptx::CallCounts before;
  ptx::CallCounts after;

  void OnPassBegin(TrainState& /*state*/) override { before = ptx::Calls(); }
  void OnBatchEnd(TrainState& /*state*/) override { after = ptx::Calls(); }
};

using WarmSteps = OnDevice;
PM_TEST_ON(WarmSteps, "ptx");

TEST_P(WarmSteps, AreReplayedWithNoDownloadWaitOrAllocation) {
  CpuDevice cpu;
  const ScratchFolder folder;
  Config classifier = ClassifierConfig(folder);
  classifier.proto.set_num_passes(5);
  for (const Config& config :
       {classifier, RankingConfig(folder, {"num_passes=5", "batch_size=80", "hidden1.size=4",
                                           "hidden2.size=3"})}) {
    LastPassCounts counts;
    Train(config, device(), cpu, {.overwrite = true, .callbacks = {&counts}});
    EXPECT_EQ(counts.after.downloads, counts.before.downloads);
    EXPECT_EQ(counts.after.waits, counts.before.waits);
    EXPECT_EQ(counts.after.allocations, counts.before.allocations);
    EXPECT_GT(counts.after.replays, counts.before.replays);
  }
}

}  // namespace
}  // namespace paddle_mini
