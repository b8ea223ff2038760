// A file is 8 bytes that give the length of a JSON header, that header, and then the values. The
// header gives each tensor's dtype, shape and data_offsets, which count from its end.

#include "model/pretrained/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "model/pretrained/json_node.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {
namespace {

constexpr int64_t kMostTensorBytes = int64_t{1} << 50;
constexpr uint64_t kMostJsonBytes = 100'000'000;  // The format's own limit.

[[noreturn]] void RejectDamaged(const std::string& file, const std::string& sign) {
  Fail(file, ": it is damaged or cut short, as ", sign, ". Download it again.");
}

float FromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? NAN
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

float FromBfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

}  // namespace

std::string ShapeText(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t size : shape) text += Cat(text.empty() ? "" : ", ", size);
  return Cat("[", text, "]");
}

Safetensors::Safetensors(const std::string& folder)
    : path_(std::filesystem::path(folder) / "model.safetensors") {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists(path_, ignored)) {
    AddFile(path_);
    return;
  }
  const JsonNode index = JsonNode::ReadIfThere(path_ + ".index.json");
  if (!index) {
    Fail(folder, ": it has no model.safetensors. ",
         fs::exists(fs::path(folder) / "pytorch_model.bin", ignored)
             ? "Its pytorch_model.bin is a pickle, which is not read. Load it with transformers, "
               "and call save_pretrained."
             : "Download that file too.");
  }
  std::set<std::string> files;
  for (const auto& [name, file] : index["weight_map"].Fields()) files.insert(file.Text());
  for (const std::string& file : files) AddFile(fs::path(folder) / fs::path(file).filename());
}

void Safetensors::AddFile(const std::string& file) {
  std::ifstream in(file, std::ios::binary);
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(file, error);
  if (error || !in)
    Fail(file, ": cannot read the weights: ", error ? error.message() : LastSystemError(), ".");
  uint64_t length = 0;
  in.read(reinterpret_cast<char*>(&length), sizeof length);
  if (std::string_view(reinterpret_cast<const char*>(&length), sizeof length) == "version ")
    Fail(file,
         ": it is a Git LFS pointer, and not the weights. Run `git lfs pull`, or use `hf "
         "download`.");
  if (!in || length > std::min(size - sizeof length, kMostJsonBytes))
    RejectDamaged(file, "its header does not fit in it");
  std::string header(length, ' ');
  in.read(header.data(), std::ssize(header));

  const auto start = static_cast<int64_t>(sizeof length + length);
  std::map<int64_t, std::pair<int64_t, std::string>> spans;
  for (const auto& [name, fields] : JsonNode::Parse(header, file).Fields()) {
    if (name == "__metadata__") continue;
    const std::vector<JsonNode> offsets = fields["data_offsets"].Items();
    if (offsets.size() != 2) fields["data_offsets"].Reject("two numbers");
    const int64_t begin = offsets[0].Integer(0, kMostTensorBytes);
    Entry entry{file,
                fields["dtype"].Text(),
                {},
                start + begin,
                start + offsets[1].Integer(begin, kMostTensorBytes)};
    for (const JsonNode& side : fields["shape"].Items())
      entry.shape.push_back(side.Integer(0, INT32_MAX));
    if (std::cmp_greater(entry.end, size))
      RejectDamaged(file, Cat("the tensor ", Quote(name), " ends beyond it"));
    if (entry.end > entry.begin && !spans.try_emplace(entry.begin, entry.end, name).second)
      RejectDamaged(file, Cat("the tensor ", Quote(name), " overlaps another"));
    entries_[name] = std::move(entry);
  }
  int64_t done = 0;
  for (const auto& [begin, span] : spans) {
    if (begin < std::exchange(done, span.first))
      RejectDamaged(file, Cat("the tensor ", Quote(span.second), " overlaps another"));
  }
}

void Safetensors::Require(const std::string& name, std::span<const int64_t> shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    Fail(path_, ": it has no tensor ", Quote(name), ". Check that config.json is this model's.");
  }
  const Entry& entry = found->second;
  if (!std::ranges::equal(entry.shape, shape)) {
    Fail(entry.file, ": the tensor ", Quote(name), " has shape ", ShapeText(entry.shape),
         ", but needs ", ShapeText(shape),
         ". Check that config.json, and any size that the config gives, are this model's.");
  }
  if (entry.type != "F32" && entry.type != "F16" && entry.type != "BF16") {
    Fail(entry.file, ": the tensor ", Quote(name), " has the type ", Quote(entry.type),
         ", but needs F32, F16 or BF16. Use a model that is not quantised.");
  }
  double bytes = entry.type == "F32" ? 4 : 2;
  for (const int64_t side : shape) bytes *= static_cast<double>(side);
  if (bytes != static_cast<double>(entry.end - entry.begin))
    RejectDamaged(entry.file, Cat("the tensor ", Quote(name), " has the wrong number of bytes"));
}

std::vector<float> Safetensors::Read(const std::string& name,
                                     std::span<const int64_t> shape) const {
  Require(name, shape);
  const Entry& entry = entries_.at(name);
  const int64_t bytes = entry.end - entry.begin;
  std::vector<uint16_t> halves(entry.type == "F32" ? 0 : bytes / 2);
  std::vector<float> values(halves.empty() ? bytes / 4 : halves.size());
  std::ifstream in(entry.file, std::ios::binary);
  in.seekg(entry.begin);
  if (!in.read(halves.empty() ? reinterpret_cast<char*>(values.data())
                              : reinterpret_cast<char*>(halves.data()),
               bytes))
    RejectDamaged(entry.file, Cat("the tensor ", Quote(name), " ends beyond it"));
  std::ranges::transform(halves, values.begin(), entry.type == "F16" ? FromHalf : FromBfloat);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    RejectDamaged(entry.file, Cat("the tensor ", Quote(name), " has values that are not finite"));
  return values;
}

void WriteSafetensors(std::span<const Tensor> tensors, const std::string& path) {
  std::string header = R"({"__metadata__": {"format": "pt"})";
  size_t offset = 0;
  for (const Tensor& tensor : tensors) {
    const size_t end = offset + tensor.values.size() * sizeof(float);
    header += Cat(", ", Json(tensor.name), R"(: {"dtype": "F32", "shape": )",
                  ShapeText(tensor.shape), R"(, "data_offsets": [)", offset, ", ", end, "]}");
    offset = end;
  }
  header += '}';
  const uint64_t length = (header.size() + 7) / 8 * 8;  // So that the values are aligned.
  header.resize(length, ' ');
  AtomicFile file(path, "weights");
  file.Write(&length, sizeof length);
  file.Write(header.data(), header.size());
  for (const Tensor& tensor : tensors)
    file.Write(tensor.values.data(), tensor.values.size() * sizeof(float));
  file.Commit();
}

}  // namespace paddle_mini
