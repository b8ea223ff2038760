#include "trainer/model_file.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <filesystem>

#include "paddle_mini/files.h"

namespace paddle_mini {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "PMMODEL\n";
constexpr uint32_t kVersion = 1;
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

// Calls visit(address on the device, bytes) on pieces that cover the weights in order.
template <class AnyWeights, class Visit>
void ForEachBlock(AnyWeights& weights, const Visit& visit) {
  constexpr size_t kFloats = kBlockBytes / sizeof(float);
  for (auto& values : weights) {
    for (size_t done = 0; done < values.size(); done += kFloats) {
      visit(values.data() + done, std::min(kFloats, values.size() - done) * sizeof(float));
    }
  }
}

// Leaves out where the run happened, so that equal runs give equal files.
ModelHeader HeaderOf(const Model& model) {
  ModelHeader header;
  TrainerConfig& config = *header.mutable_config() = model.config.proto;
  *config.mutable_model_config() = model.network.Resolved();
  config.clear_save_dir();
  config.clear_threads();
  config.clear_use_gpu();
  config.clear_tf32();
  config.mutable_data_config()->clear_train_data();
  config.mutable_data_config()->clear_valid_data();
  config.mutable_data_config()->clear_test_data();
  config.mutable_data_config()->clear_user_data();
  config.mutable_data_config()->clear_item_data();
  for (FeedConfig& feed : *config.mutable_data_config()->mutable_feeds())
    feed.clear_vocabulary_file();
  for (ParameterConfig& parameter : *config.mutable_model_config()->mutable_parameters())
    parameter.clear_initial_file();
  if (model.interactions) *header.mutable_interactions() = model.interactions->Store();
  header.mutable_feeds()->Add(model.feeds.begin(), model.feeds.end());
  return header;
}

bool WriteModel(const Model& model, FILE* file) {
  Checksum checksum;
  bool written = true;
  const auto write = [&](const void* bytes, size_t count) {
    checksum.Add(bytes, count);
    written = written && std::fwrite(bytes, 1, count, file) == count;
  };
  const std::string header = HeaderOf(model).SerializeAsString();
  Preamble preamble{.version = kVersion, .header_bytes = static_cast<uint32_t>(header.size())};
  kMagic.copy(preamble.magic, kMagic.size());
  write(&preamble, sizeof preamble);
  write(header.data(), header.size());
  std::vector<char> block(kBlockBytes);
  ForEachBlock(model.weights, [&](const float* values, size_t bytes) {
    model.network.device().Download(block.data(), values, bytes);
    write(block.data(), bytes);
  });
  const uint64_t sum = checksum.value();
  write(&sum, sizeof sum);
  return written && std::fflush(file) == 0 && fsync(fileno(file)) == 0;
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

  Model Read(Device& device) {
    const Preamble preamble = ReadPreamble();
    VerifyChecksum();
    std::fseek(file_.get(), sizeof preamble, SEEK_SET);
    if (preamble.header_bytes > size_) Damaged();
    ModelHeader header;
    if (!header.ParseFromString(Take(preamble.header_bytes))) Damaged();

    const Config config{header.config(), SourceMap(path_)};
    FittedFeeds feeds(header.feeds().begin(), header.feeds().end());
    Network network(Graph(config), ShapesOf(feeds), device);
    if (!std::ranges::equal(feeds, network.data(), {}, &FittedFeed::layer, &DataSlot::name))
      Damaged();
    uint64_t promised = sizeof preamble + preamble.header_bytes + sizeof(uint64_t);
    for (const Parameter& parameter : network.parameters())
      promised += parameter.size() * sizeof(float);
    if (promised != size_) Damaged();

    RequireMemory(device, network.parameters(), 1);
    Weights weights;
    for (const Parameter& parameter : network.parameters())
      weights.emplace_back(device, parameter.rows, parameter.cols);
    ForEachBlock(weights, [&](float* values, size_t bytes) {
      device.Upload(values, Take(bytes).data(), bytes);
    });
    std::optional<Interactions> interactions = LoadInteractions(header.interactions());
    if (interactions.has_value() != network.graph().matcher().has_value()) Damaged();
    return {config, std::move(feeds), std::move(network), std::move(weights),
            std::move(interactions)};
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
    if (preamble.version != kVersion) {
      Fail(path_, ": it has format version ", preamble.version, ", but this program reads version ",
           kVersion, ". Use a newer paddle_mini; or the file is damaged.");
    }
    return preamble;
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
  const std::string partial = path + ".partial";
  const File file(std::fopen(partial.c_str(), "wb"), std::fclose);
  if (file && WriteModel(model, file.get()) && std::rename(partial.c_str(), path.c_str()) == 0)
    return;
  const std::string reason = LastSystemError();
  std::remove(partial.c_str());
  Fail(path, ": cannot write the model: ", reason,
       ". Any earlier one is untouched. Free some space, or choose another save_dir.");
}

Model LoadModel(const std::string& path, Device& device) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  return ModelReader(is_folder ? (std::filesystem::path(path) / kModelFileName).string() : path)
      .Read(device);
}

}  // namespace paddle_mini
