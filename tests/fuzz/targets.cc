#include "tests/fuzz/targets.h"

#include <sys/resource.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>

#include "data/data_checks.h"
#include "data/io/split.h"
#include "data/reader.h"
#include "data/readers/parquet/module_loader.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "model/prediction.h"
#include "model/prediction_loop.h"
#include "model/pretrained/text_encoder.h"
#include "model/recommendation.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/memory.h"
#include "paddle_mini/check/random_feed.h"
#include "tests/fuzz/jobs.h"
#include "tests/fuzz/requests.h"
#include "tests/support/runs.h"
#include "trainer/eval/tester.h"
#include "trainer/optim/optimizer.h"

namespace paddle_mini::fuzz {
namespace {

constexpr size_t kHeaderSizeAt = 12, kHeaderAt = 16, kTarBlock = 512;

// On a small machine sizes have to be refused, so any large allocation is a missing check.
class SmallMachine {
 public:
  SmallMachine() {
    getrlimit(RLIMIT_RSS, &saved_);
    const rlimit small{size_t{4} << 20, saved_.rlim_max};
    setrlimit(RLIMIT_RSS, &small);
  }
  ~SmallMachine() { setrlimit(RLIMIT_RSS, &saved_); }

 private:
  rlimit saved_{};
};

std::string PathOf(const std::string& name) {
  static const ScratchFolder kFolder;
  return kFolder.path() + "/" + name;
}

std::string Write(const std::string& name, std::string_view contents) {
  std::ofstream(PathOf(name), std::ios::binary) << contents;
  return PathOf(name);
}

std::vector<std::string_view> FilesOf(std::string_view input) {
  std::vector<std::string_view> files;
  for (size_t end = 0; (end = input.find(kNextFile)) != std::string_view::npos;) {
    files.push_back(input.substr(0, end));
    input.remove_prefix(end + kNextFile.size());
  }
  files.push_back(input);
  return files;
}

// Writes a file as `name`, and the others beside it where its reader will look for them.
std::string WriteData(const std::string& name, std::string_view contents,
                      std::span<const std::string_view> beside, const std::string& format) {
  const std::vector<std::string> names =
      format == "idx" ? std::vector<std::string>{name + "-labels"}
                      : std::vector<std::string>{name + "-images.query", name + "-images.weight"};
  for (size_t i = 0; i < names.size(); ++i)
    i < beside.size() ? void(Write(names[i], beside[i]))
                      : void(std::remove(PathOf(names[i]).c_str()));
  return Write(name + "-images", contents);
}

std::vector<int> EveryNode(const Network& network) {
  std::vector<int> nodes(network.graph().num_nodes());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// Does what `predict`, `test` and `recommend` do.
void Use(const Model& model, const Table& table, CpuDevice& host) {
  const int node = PredictionNode(model.config, model.network.graph());
  PredictionLoop loop(model, {node}, PreprocessorOf(model, TargetsFor(model.network, node)),
                      {host, host});
  const auto predict = [&](Question question) {
    Table rows = table;
    loop.Run(rows, question, [](auto&&...) {});
  };
  predict({});
  if (loop.prediction().width() > 1 && loop.prediction().labels_per_row() == 0)
    predict({Question::Kind::kTop, 2});
  model.schema.Describe(model.feeds);
  Tester tester(model.network, model.weights, host);
  Source rows{table};
  GroupQueries(model.schema, rows);
  tester.Run(PreprocessorOf(model, tester.targets())->Encode(rows.table));
  if (!model.interactions) return;
  const Recommender recommender(model, std::nullopt, host);
  Recommender::Remarks remarks;
  const Recommender::Choices history = recommender.ReadHistory(table, remarks);
  const Recommender::Candidates only = recommender.ReadCandidates(table, remarks);
  const auto ignore = [](auto...) {};
  recommender.Recommend(table, {.top_k = 2}, ignore, remarks);
  recommender.Recommend(table, {2, &history, nullptr, &only}, ignore, remarks);
  recommender.Similar(table, {.top_k = 2}, ignore, remarks);
}

// The first byte chooses the job. A format that has none of its own gets the others'.
Config ConfigFor(const std::string& format, unsigned char choice) {
  std::vector<const Job*> jobs;
  const bool has_own = std::ranges::count(Jobs(), format, &Job::format) > 0;
  for (const Job& job : Jobs()) {
    if (job.format == format || !has_own) jobs.push_back(&job);
  }
  static std::map<const Job*, Config> parsed;
  const Job* job = jobs[static_cast<unsigned char>(choice - '0') % jobs.size()];
  if (!parsed.contains(job)) parsed[job] = ParseConfig(job->config);
  Config config = parsed[job];
  config.proto.mutable_data_config()->set_format(format);
  return config;
}

// Pieces may be refused for what only the whole file settles, but may not lose or gain a row.
void ReadInPieces(const Config& config, const std::string& path, int num_rows) {
  const DataFiles files(config, path);
  Pieces pieces(files, files.All());
  Table all;
  try {
    while (auto piece = pieces.Next(/*bytes=*/40)) all.Merge(std::move(piece->table));
  } catch (const Error&) {
    return;
  }
  // Whether a csv's first rows are a header is told from its first piece.
  if (all.num_rows != num_rows && !all.user_named) std::abort();
}

Model RunReader(const std::string& format, std::string_view input, CpuDevice& host) {
  if (input.empty()) Fail("the input is empty");
  const Config config = ConfigFor(format, input[0]);
  const std::vector<std::string_view> files = FilesOf(input.substr(1));
  const auto beside = std::span(files).subspan(std::min<size_t>(files.size(), 2));
  const std::string path = WriteData("train", files[0], beside, format);
  const Table table = ReadTable(config, path);
  ReadInPieces(config, path, table.num_rows);
  Source rows{table};
  const Blueprint blueprint = DrawBlueprint(config, rows, nullptr, host);
  if (HoldsOut(config.proto.data_config())) rows = HoldOut(blueprint, rows).train;
  Model model = FitModel(blueprint, rows, host, host);
  model.weights = InitialWeights(host, model.network.parameters(), 1);
  Use(model, table, host);
  if (files.size() > 1)
    Use(model, ReadTable(model.config, WriteData("test", files[1], beside, format)), host);
  return model;
}

// A config, and then any number of overrides.
void RunConfig(std::string_view input, CpuDevice& host) {
  const std::vector<std::string_view> parts = FilesOf(input);
  Config config = ParseConfig(std::string(parts[0]));
  for (size_t i = 1; i < parts.size(); ++i) Override(config, parts[i], "--set");
  Graph graph(config);
  if (config.proto.has_opt_config()) CheckOptimizerConfig(config);
  if (config.proto.has_data_config()) CheckDataConfig(config, graph);
  const Network network(std::move(graph), {}, host);
  network.Resolved();
  RequireParameterRoom(host, network.parameters(), 2);
  RequireBatchRoom(network, 64);
  const Weights weights = InitialWeights(host, network.parameters(), 1);
  Meter meter(network, /*training=*/false);
  Workspace workspace(
      network, weights,
      {.targets = EveryNode(network), .gradients = Plan::Gradients::kParameters, .dropout = true});
  const Feed feed = RandomFeed(network, 2, 1);
  workspace.Load(feed);
  workspace.Forward();
  meter.Add(workspace);
  workspace.Backward();
  meter.Finish(2);
}

// A model file, whose checksum is made right so that the rest is reached, and data for it.
void RunModel(std::string_view input, CpuDevice& host) {
  const std::vector<std::string_view> files = FilesOf(input);
  std::string file(files[0]);
  if (file.size() >= sizeof(uint64_t)) {
    const uint64_t sum = XXH3_64bits(file.data(), file.size() - sizeof sum);
    std::memcpy(&file[file.size() - sizeof sum], &sum, sizeof sum);
  }
  const Model model = LoadModel(Write("model", file), host);
  if (files.size() == 1) return;
  const std::string& format = model.config.proto.data_config().format();
  Use(model,
      ReadTable(model.config, WriteData("test", files[1], std::span(files).subspan(2), format)),
      host);
}

// A legacy parameter file of 2 x 2 values, or a tar that holds it.
void RunLegacy(std::string_view input, CpuDevice& host) {
  static const Config kConfig = ParseConfig(R"(
      layers { name: "x" type: "data" size: 2 }
      layers { name: "y" type: "fc" input: "x" size: 2 parameter: "w" bias: false })");
  Model model{kConfig, {}, Network(Graph(kConfig), {}, host)};
  std::filesystem::create_directory(PathOf("pass"));
  const std::string file = Write("pass/w", input);
  ReadLegacyWeights(input.size() < kTarBlock ? PathOf("pass") : file, model);
}

constexpr const char* kEncoderFiles[] = {"config.json", "tokenizer.json", "modules.json",
                                         "1_Pooling/config.json", "model.safetensors"};

// The files of a Hugging Face folder.
void RunPretrained(std::string_view input, CpuDevice& host) {
  const std::vector<std::string_view> files = FilesOf(input);
  std::filesystem::create_directories(PathOf("encoder/1_Pooling"));
  for (size_t i = 0; i < std::size(kEncoderFiles); ++i)
    Write(Cat("encoder/", kEncoderFiles[i]), i < files.size() ? files[i] : "");
  const Model model = ImportPretrained(PathOf("encoder"), {}, host);
  Table table = ReadTable(model.config, Write("texts", "text,query,document\nA aa,!,a\n"));
  const int node = PredictionNode(model.config, model.network.graph());
  PredictionLoop(model, {node}, PreprocessorOf(model, {node}), {host, host})
      .Run(table, {}, [](auto&&...) {});
}

std::string PretrainedSeed() {
  TextEncoder encoder = OpenTextEncoder(SourcePath("tests/fixtures/tiny_encoder"));
  encoder.size = 2;
  for (const char* option : {"blocks", "ffn"}) encoder.options[option] = "1";
  encoder.options["positions"] = "8";
  encoder.tokenizer.mutable_token()->DeleteSubrange(6, encoder.tokenizer.token_size() - 6);
  encoder.read = [](const std::string& part, int rows, int cols) {
    return part.starts_with("classifier")
               ? std::nullopt
               : std::optional(std::vector(static_cast<size_t>(rows) * cols, 0.5f));
  };
  WriteHuggingFaceFolder(encoder, PathOf("seed"), /*overwrite=*/true);
  std::vector<std::string> files;
  for (const char* name : kEncoderFiles)
    files.push_back(ReadSmallFile(PathOf(Cat("seed/", name)), "seed"));
  return Join(files, kNextFile);
}

std::vector<std::string> LegacySeeds() {
  const std::string file =
      Cat(std::string_view("\0\0\0\0\4\0\0\0\4", 9), std::string(7 + 16, '\0'));
  std::string tar(4 * kTarBlock, '\0');
  const auto put = [&](size_t at, std::string_view text) { tar.replace(at, text.size(), text); };
  put(0, "w");
  put(124, "40");         // The size, in octal.
  put(148, "        0");  // A blank checksum, and the type of a plain file.
  put(257, std::string_view("ustar\0"
                            "00",
                            8));
  std::to_chars(&tar[148], &tar[154], std::accumulate(tar.begin(), tar.end(), 0), 8);
  put(kTarBlock, file);
  return {file, tar};
}

std::vector<std::string> ReaderSeeds(const std::string& format) {
  std::vector<std::string> seeds;
  for (const Job& job : Jobs()) {
    if (job.format == format) seeds.push_back(Cat(seeds.size(), Join(job.files, kNextFile)));
  }
  return seeds;
}

std::vector<std::string> ModelSeeds() {
  CpuDevice host;
  std::vector<std::string> seeds;
  for (const std::string& format : ReaderRegistry::Types()) {
    for (const std::string& seed : ReaderSeeds(format)) {
      SaveModel(RunReader(format, seed, host), PathOf("model"));
      seeds.push_back(ReadSmallFile(PathOf("model"), "model") + seed.substr(seed.find(kNextFile)));
    }
  }
  return seeds;
}

std::vector<std::string> ConfigSeeds() {
  std::vector<std::string> seeds;
  for (const std::string& type : LayerRegistry::Types())
    seeds.push_back(LayerRegistry::Find(type, "").example);
  seeds.push_back(Cat("model_config { ", LayerRegistry::Find("hinge_loss", "").example, R"(
      evaluators { type: "auc" } }
      opt_config { learning_rate: 1 learning_rate_schedule: "manual" learning_rate_args: "5:1,9:0.5" }
      data_config { format: "csv" feeds: [{ layer: "label" }] })",
                      kNextFile, "batch_size=2", kNextFile, "layers[2].coeff=2"));
  return seeds;
}

}  // namespace

std::vector<std::string> TargetNames() {
  std::vector<std::string> names = ReaderRegistry::Types();
  if (!HasParquetModule()) std::erase(names, "parquet");
  names.insert(names.end(), {"config", "model", "legacy", "pretrained", "request"});
  return names;
}

std::vector<std::string> Seeds(const std::string& target) {
  if (target == "legacy") return LegacySeeds();
  if (target == "request") return RequestSeeds();
  if (target == "pretrained") return {PretrainedSeed()};
  return target == "config"  ? ConfigSeeds()
         : target == "model" ? ModelSeeds()
                             : ReaderSeeds(target);
}

std::string Run(const std::string& target, std::string_view input) {
  const SmallMachine machine;
  CpuDevice host;
  try {
    if (target == "config") {
      RunConfig(input, host);
    } else if (target == "legacy") {
      RunLegacy(input, host);
    } else if (target == "pretrained") {
      RunPretrained(input, host);
    } else if (target == "request") {
      RunRequest(input);
    } else if (target == "model") {
      RunModel(input, host);
    } else {
      RunReader(target, input, host);
    }
    return "";
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
}

std::string_view HeaderOf(std::string_view model) {
  if (model.size() < kHeaderAt) return {};
  uint32_t size = 0;
  std::memcpy(&size, &model[kHeaderSizeAt], sizeof size);
  return model.substr(kHeaderAt, size);
}

std::string WithHeader(std::string_view model, std::string_view header) {
  std::string changed(model);
  if (model.size() < kHeaderAt) return changed;
  const auto size = static_cast<uint32_t>(header.size());
  changed.replace(kHeaderAt, HeaderOf(model).size(), header);
  std::memcpy(&changed[kHeaderSizeAt], &size, sizeof size);
  return changed;
}

}  // namespace paddle_mini::fuzz
