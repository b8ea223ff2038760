#include "model/legacy/legacy_weights.h"

#include <archive.h>
#include <archive_entry.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "data/io/byte_stream.h"
#include "paddle_mini/base/atomic_file.h"

namespace paddle_mini {
namespace {

namespace fs = std::filesystem;

struct FileHeader {
  int32_t format;  // 1 is MKL-DNN's, which is transposed.
  uint32_t value_bytes;
  uint64_t count;
};

// Fills a buffer, and says whether there were that many bytes.
using ReadBytes = std::function<bool(void* to, size_t bytes)>;

template <class Number>
std::vector<float> ReadValues(const ReadBytes& read, size_t count, const std::string& where) {
  std::vector<Number> values(count);
  if (!read(values.data(), count * sizeof(Number)))
    Fail(where, "it is cut short or damaged. Copy it again.");
  for (const Number value : values) {
    if (!(std::abs(value) <= std::numeric_limits<float>::max()))
      Fail(where, "found ", value, ", but needs finite numbers. Use an earlier pass.");
  }
  return {values.begin(), values.end()};
}

void ReadParameter(const ReadBytes& read, const std::string& where, Matrix& weight) {
  FileHeader header{};
  if (!read(&header, sizeof header) || (header.format != 0 && header.format != 1) ||
      (header.value_bytes != sizeof(float) && header.value_bytes != sizeof(double)))
    Fail(where, "it does not start as a parameter file does. Copy it again.");
  if (header.count != weight.size()) {
    Fail(where, "it has ", Count(header.count, "value"), ", but the config needs ", weight.rows(),
         " x ", weight.cols(), " = ", weight.size(),
         ". Use the config that it was trained with, and give its data layers their sizes.");
  }
  std::vector<float> values = header.value_bytes == sizeof(float)
                                  ? ReadValues<float>(read, header.count, where)
                                  : ReadValues<double>(read, header.count, where);
  if (header.format == 1) {
    const std::vector<float> stored = values;
    for (size_t i = 0; i < stored.size(); ++i)
      values[i] = stored[i % weight.cols() * weight.rows() + i / weight.cols()];
  }
  weight.Upload(values);
}

// Takes files by name, in any order, and knows which parameters have had none.
class WeightFiles {
 public:
  WeightFiles(const std::string& path, Model& model) : path_(path) {
    for (size_t i = 0; i < model.weights.size(); ++i)
      missing_[model.network.parameters()[i].name] = &model.weights[i];
  }

  void Offer(const std::string& name, const ReadBytes& read) {
    if (const auto wanted = missing_.extract(name)) {
      ReadParameter(read, Cat(path_, ": ", Quote(name), ": "), *wanted.mapped());
    } else if (!name.ends_with(".protobuf")) {
      others_.push_back(name);
    }
  }

  std::vector<std::string> Finish() {
    std::ranges::sort(others_);
    if (!missing_.empty()) {
      const std::string& name = missing_.begin()->first;
      if (!others_.empty() && others_.back().starts_with("pass-"))
        Fail(path_, ": it contains several pass folders. Name one, such as ",
             (fs::path(path_) / others_.back()).string(), ".");
      Fail(path_,
           ": it is not a paddle_mini model, and as legacy PaddlePaddle weights it lacks the "
           "parameter ",
           Quote(name), ". ", Suggest(name, others_));
    }
    // Legacy's own names for parameters start so, and its other files' do not.
    std::erase_if(others_, [](const std::string& name) { return !name.starts_with('_'); });
    if (others_.empty()) return {};
    return {Cat(path_, ": no layer here uses ", Join(others_, ", "), ".")};
  }

 private:
  std::string path_;
  std::map<std::string, Matrix*> missing_;
  std::vector<std::string> others_;
};

void ReadFolder(const std::string& path, WeightFiles& files) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(path, error)) {
    std::ifstream file;
    files.Offer(entry.path().filename(), [&](void* to, size_t bytes) {
      if (!file.is_open()) file.open(entry.path());
      return !file.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes)).fail();
    });
  }
  if (error) Fail(path, ": cannot read the weights: ", error.message(), ". Check the path.");
}

// libarchive would unzip it too, but without checking gzip's CRC.
struct TarSource {
  ByteStream bytes;
  std::vector<char> block = std::vector<char>(1 << 16);

  static la_ssize_t Read(archive* /*tar*/, void* data, const void** block) {
    auto& self = *static_cast<TarSource*>(data);
    *block = self.block.data();
    try {
      return static_cast<la_ssize_t>(self.bytes.ReadSome(self.block.data(), self.block.size()));
    } catch (const std::exception&) {
      return ARCHIVE_FATAL;  // It cannot pass through C. CheckAhead gives the error again.
    }
  }
};

void ReadTarEntries(const std::string& path, TarSource& source, WeightFiles& files) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  int status = archive_read_open(tar.get(), &source, nullptr, TarSource::Read, nullptr);
  for (archive_entry* entry = nullptr; status == ARCHIVE_OK || status == ARCHIVE_WARN;) {
    status = archive_read_next_header(tar.get(), &entry);
    if (status == ARCHIVE_EOF) return;
    if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) continue;
    // A pass folder that was packed with tar has its own name in front.
    files.Offer(fs::path(archive_entry_pathname(entry)).filename(), [&](void* to, size_t bytes) {
      return archive_read_data(tar.get(), to, bytes) == static_cast<la_ssize_t>(bytes);
    });
  }
  const char* reason = archive_error_string(tar.get());
  Fail(path, ": cannot read the weights: ", reason ? reason : "the archive is damaged",
       ". Give a model file, a save_dir, or a legacy PaddlePaddle pass folder or tar.");
}

// The checksum is at the end. Damage is the better explanation of any other fault.
void ReadTar(const std::string& path, WeightFiles& files) {
  TarSource source{ByteStream(path)};
  try {
    ReadTarEntries(path, source, files);
  } catch (const Error&) {
    source.bytes.CheckAhead(SIZE_MAX);
    throw;
  }
  source.bytes.CheckAhead(SIZE_MAX);
}

void WriteFile(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  AtomicFile file(path, "weights");
  for (const auto part : parts) file.Write(part.data(), part.size());
  file.Commit();
}

}  // namespace

std::vector<std::string> ReadLegacyWeights(const std::string& path, Model& model) {
  WeightFiles files(path, model);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) Fail(path, ": cannot read the weights: ", error.message(), ". Check the path.");
  fs::is_directory(status) ? ReadFolder(path, files) : ReadTar(path, files);
  return files.Finish();
}

std::vector<std::string> WritePassFolder(const Model& model, const std::string& folder) {
  std::string config;
  google::protobuf::TextFormat::PrintToString(model.network.Resolved(), &config);
  // "done" comes last, as legacy takes it to mean that the folder is whole.
  const std::vector<std::pair<std::string, std::string>> texts = {
      {"model.pbtxt", config}, {"path.txt", "model.pbtxt"}, {"done", "paddle_mini\n"}};
  for (const Parameter& parameter : model.network.parameters()) {
    const std::string& name = parameter.name;
    if (name.find_first_of(std::string("/\0", 2)) != std::string::npos || name == "." ||
        name == ".." ||
        std::ranges::any_of(texts, [&](const auto& text) { return text.first == name; }))
      Fail(parameter.where, "its name cannot be that of a file in a pass folder. Rename it.");
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || !fs::is_empty(folder, error)) {
    Fail(folder, ": ", error ? error.message() : "it has files in it already",
         ". Give --save_dir a new folder.");
  }
  for (size_t i = 0; i < model.weights.size(); ++i) {
    const std::vector<float> values = Download(model.weights[i]);
    const FileHeader header{0, sizeof(float), values.size()};
    WriteFile(fs::path(folder) / model.network.parameters()[i].name,
              {std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(values))});
  }
  for (const auto& [name, text] : texts)
    WriteFile(fs::path(folder) / name, {std::as_bytes(std::span(text))});

  std::vector<std::string> fitted;
  for (const FittedFeed& feed : model.feeds) {
    if (!feed.classes().empty() || !feed.scale().empty() || HasFittedScaling(feed))
      fitted.push_back(Quote(feed.layer()));
  }
  if (fitted.empty()) return {};
  return {Cat("a pass folder has no place for the names or scaling that were fitted for ",
              Join(fitted, ", "),
              ". Keep the model file too, or read the folder back with the config and the "
              "train_data that made it.")};
}

}  // namespace paddle_mini
