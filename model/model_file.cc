#include "model/model_file.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "data/features/stored_feeds.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "PMMODEL\n";
constexpr uint32_t kLatestVersion = 3;
constexpr size_t kBlockBytes = 1 << 20;

struct Preamble {
  char magic[kMagic.size()];
  uint32_t version;
  uint32_t header_bytes;
};

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

class Checksum {
 public:
  Checksum() : state_(XXH3_createState(), XXH3_freeState) { XXH3_64bits_reset(state_.get()); }
  void Add(const void* bytes, size_t count) { XXH3_64bits_update(state_.get(), bytes, count); }
  uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

 private:
  std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state_;
};

// Calls visit(device, address on it, bytes) on pieces that cover the weights in order.
template <class AnyWeights, class Visit>
void ForEachBlock(AnyWeights& weights, const Visit& visit) {
  constexpr size_t kFloats = kBlockBytes / sizeof(float);
  for (auto& values : weights) {
    for (size_t done = 0; done < values.size(); done += kFloats) {
      visit(values.device(), values.data() + done,
            std::min(kFloats, values.size() - done) * sizeof(float));
    }
  }
}

uint64_t BytesOf(const std::deque<Matrix>& states) {
  uint64_t bytes = 0;
  for (const Matrix& state : states) bytes += state.size() * sizeof(float);
  return bytes;
}

// Equal runs give equal files, wherever they ran and however often they were resumed.
ModelHeader HeaderOf(const Model& model) {
  TrainerConfig config = model.config.proto;
  *config.mutable_model_config() = model.network.Resolved();
  ModelHeader header;
  *header.mutable_config() = WithoutPathsOrRunSettings(std::move(config));
  if (model.interactions) *header.mutable_interactions() = model.interactions->Store();
  header.mutable_feeds()->Add(model.feeds.begin(), model.feeds.end());
  *header.mutable_schema() = model.schema.stored();
  return header;
}

// Returns the checksum.
uint64_t Write(const ModelHeader& header, const Weights& weights, const std::deque<Matrix>& states,
               const std::string& path, const std::string& what) {
  if (header.ByteSizeLong() > std::numeric_limits<int>::max()) {
    Fail(path, ": a model's vocabularies and pairs may take up to 2 GiB, but these take ",
         header.ByteSizeLong() >> 20, " MiB. Raise min_count, or hash them into buckets.");
  }
  AtomicFile file(path, what);
  Checksum checksum;
  const auto write = [&](const void* bytes, size_t count) {
    checksum.Add(bytes, count);
    file.Write(bytes, count);
  };
  const std::string serialized = header.SerializeAsString();
  Preamble preamble{.version = kLatestVersion,
                    .header_bytes = static_cast<uint32_t>(serialized.size())};
  kMagic.copy(preamble.magic, kMagic.size());
  write(&preamble, sizeof preamble);
  write(serialized.data(), serialized.size());
  std::vector<char> block;
  const auto write_values = [&](Device& device, const float* values, size_t bytes) {
    if (device.is_host()) return write(values, bytes);
    block.resize(bytes);
    device.Download(block.data(), values, bytes);
    write(block.data(), bytes);
  };
  ForEachBlock(weights, write_values);
  ForEachBlock(states, write_values);
  const uint64_t sum = checksum.value();
  file.Write(&sum, sizeof sum);
  file.Commit();
  return sum;
}

class ModelReader {
 public:
  explicit ModelReader(const std::string& path)
      : path_(path), file_(std::fopen(path.c_str(), "rb"), std::fclose) {
    if (!file_)
      Fail(path, ": cannot read the model: ", LastSystemError(),
           ". Give a model file, or the save_dir of a run.");
    std::error_code ignored;
    size_ = std::filesystem::file_size(path, ignored);
  }

  Checkpoint Read(Device& device) {
    const Preamble preamble = ReadPreamble();
    VerifyChecksum();
    const ModelHeader header = ReadHeader(preamble);

    const Config config{header.config(), SourceMap(path_)};
    FittedFeeds feeds(header.feeds().begin(), header.feeds().end());
    Graph graph(config);
    Schema schema(preamble.version < 3 ? UpgradeFeeds(feeds, graph) : header.schema());
    if (!AreSound(feeds, schema, graph)) Damaged();
    Network network(std::move(graph), ShapesOf(feeds), device);
    uint64_t promised =
        sizeof preamble + preamble.header_bytes + header.state_bytes() + sizeof(uint64_t);
    for (const Parameter& parameter : network.parameters())
      promised += parameter.size() * sizeof(float);
    if (promised != size_) Damaged();

    RequireParameterRoom(device, network.parameters(), 1);
    Weights weights;
    for (const Parameter& parameter : network.parameters())
      weights.emplace_back(device, parameter.rows, parameter.cols);
    ReadValues(weights);
    std::optional<Interactions> interactions = LoadInteractions(header.interactions());
    if (interactions.has_value() != network.graph().matcher().has_value()) Damaged();
    return {{config, std::move(feeds), std::move(network), std::move(weights), std::move(schema),
             std::move(interactions)},
            header.run()};
  }

  void ReadStates(std::deque<Matrix>& states) {
    const uint64_t bytes = BytesOf(states);
    if (ReadHeader(ReadPreamble()).state_bytes() != bytes) Damaged();
    std::fseek(file_.get(), -static_cast<int64_t>(bytes + sizeof(uint64_t)), SEEK_END);
    ReadValues(states);
  }

 private:
  Preamble ReadPreamble() {
    Preamble preamble{};
    const size_t count = std::fread(&preamble, 1, sizeof preamble, file_.get());
    if (std::string_view(preamble.magic, kMagic.size()) != kMagic) {
      Fail(path_, ": it does not start as a paddle_mini model does. Give the ", kModelFileName,
           " that `train` wrote.");
    }
    if (count != sizeof preamble || size_ < sizeof preamble + sizeof(uint64_t)) Damaged();
    if (preamble.version < 1 || preamble.version > kLatestVersion) {
      Fail(path_, ": it has format version ", preamble.version, ", but this program reads 1 to ",
           kLatestVersion, ". Use a newer paddle_mini; or the file is damaged.");
    }
    return preamble;
  }

  ModelHeader ReadHeader(const Preamble& preamble) {
    std::fseek(file_.get(), sizeof preamble, SEEK_SET);
    ModelHeader header;
    if (preamble.header_bytes > size_ || !header.ParseFromString(Take(preamble.header_bytes)) ||
        header.state_bytes() > size_)
      Damaged();
    return header;
  }

  template <class Matrices>
  void ReadValues(Matrices& matrices) {
    ForEachBlock(matrices, [&](Device& device, float* values, size_t bytes) {
      device.Upload(values, Take(bytes).data(), bytes);
    });
  }

  // Comes first, so that nothing acts on a damaged header.
  void VerifyChecksum() {
    std::rewind(file_.get());
    Checksum checksum;
    for (uint64_t left = size_ - sizeof(uint64_t); left > 0; left -= block_.size()) {
      Take(std::min<uint64_t>(left, kBlockBytes));
      checksum.Add(block_.data(), block_.size());
    }
    const uint64_t sum = checksum.value();
    if (Take(sizeof sum) != std::string_view(reinterpret_cast<const char*>(&sum), sizeof sum))
      Damaged();
  }

  const std::string& Take(size_t bytes) {
    block_.resize(bytes);
    if (std::fread(block_.data(), 1, bytes, file_.get()) != bytes) Damaged();
    return block_;
  }

  [[noreturn]] void Damaged() const {
    Fail(path_, ": the model is damaged or cut short. Copy it again, or train it again.");
  }

  std::string path_;
  File file_;
  uint64_t size_ = 0;
  std::string block_;
};

}  // namespace

void SaveModel(const Model& model, const std::string& path) {
  SaveWeightsAsModel(model, model.weights, path, "model");
}

uint64_t SaveWeightsAsModel(const Model& model, const Weights& weights, const std::string& path,
                            const std::string& what) {
  return Write(HeaderOf(model), weights, {}, path, what);
}

std::optional<uint64_t> ChecksumOf(const std::string& path) {
  uint64_t sum = 0;
  std::ifstream file(ModelFileIn(path));
  file.seekg(-static_cast<std::streamoff>(sizeof sum), std::ios::end);
  return file.read(reinterpret_cast<char*>(&sum), sizeof sum) ? std::optional(sum) : std::nullopt;
}

Model LoadModel(const std::string& path, Device& device) {
  const auto stands_in_for_model = [&](const std::string& file) {
    std::error_code ignored;
    return std::filesystem::exists(file, ignored) &&
           !std::filesystem::exists(ModelFileIn(path), ignored);
  };
  if (const std::string checkpoint = std::filesystem::path(path) / kCheckpointFileName;
      stands_in_for_model(checkpoint)) {
    Fail(path, ": its run has no ", kModelFileName,
         ", so it may have stopped before it had a model to keep. Continue it with `train "
         "--resume`. To use the weights as they were, give ",
         checkpoint, " as the model.");
  }
  if (stands_in_for_model(path + "/config.json")) {
    Fail(path, ": it has no ", kModelFileName,
         ", and seems to be a Hugging Face folder. Convert it first, with `paddle_mini import`, or "
         "import_model in Python.");
  }
  return ModelReader(ModelFileIn(path)).Read(device).model;
}

bool IsModelFile(const std::string& path) {
  std::string start(kMagic.size(), '\0');
  std::ifstream(ModelFileIn(path)).read(start.data(), std::ssize(start));
  return start == kMagic;
}

void SaveCheckpoint(const Model& model, const std::string& run, const std::deque<Matrix>& states,
                    const std::string& path) {
  ModelHeader header = HeaderOf(model);
  header.set_run(run);
  header.set_state_bytes(BytesOf(states));
  Write(header, model.weights, states, path, "checkpoint");
}

Checkpoint LoadCheckpoint(const std::string& path, Device& device) {
  return ModelReader(path).Read(device);
}

void LoadOptimizerState(const std::string& path, std::deque<Matrix>& states) {
  ModelReader(path).ReadStates(states);
}

TrainerConfig WithoutPathsOrRunSettings(TrainerConfig config) {
  config.clear_save_dir();
  config.clear_init_model_path();
  config.clear_pretrained();
  config.clear_num_passes();
  config.clear_checkpoint_batches();
  config.clear_callbacks();
  config.clear_threads();
  config.clear_use_gpu();
  config.clear_tf32();
  DataConfig& data = *config.mutable_data_config();
  data.clear_train_data();
  data.clear_valid_data();
  data.clear_test_data();
  data.clear_user_data();
  data.clear_item_data();
  for (FeedConfig& feed : *data.mutable_feeds()) {
    feed.clear_vocabulary_file();
    if (feed.has_word_piece()) feed.mutable_word_piece()->clear_token();
  }
  for (ParameterConfig& parameter : *config.mutable_model_config()->mutable_parameters())
    parameter.clear_initial_file();
  return config;
}

std::string ModelFileIn(const std::string& path) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  return is_folder ? (std::filesystem::path(path) / kModelFileName).string() : path;
}

}  // namespace paddle_mini
