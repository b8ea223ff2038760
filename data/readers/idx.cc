// IDX, the format of MNIST: two zero bytes, a type, a number of dimensions, each dimension's size,
// and then the values. All numbers are big-endian.

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>

#include "data/io/input_file.h"
#include "data/reader.h"
#include "paddle_mini/base/memory.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {
namespace {

constexpr uint8_t kUnsignedByte = 0x08, kFloat = 0x0d, kDouble = 0x0e;

int BytesOfType(uint8_t type) {
  constexpr int kBytes[] = {1, 1, 0, 2, 4, 4, 8};
  return type < kUnsignedByte || type > kDouble ? 0 : kBytes[type - kUnsignedByte];
}

uint64_t BigEndian(const uint8_t* bytes, int count) {
  uint64_t bits = 0;
  for (int i = 0; i < count; ++i) bits = bits << 8 | bytes[i];
  return bits;
}

struct IdxArray {
  uint8_t type = 0;
  int rows = 0;
  int width = 1;
  std::vector<uint8_t> bytes;

  double At(size_t index) const {
    const int size = BytesOfType(type), unused_bits = 64 - 8 * size;
    const uint64_t bits = BigEndian(&bytes[index * size], size);
    if (type == kFloat) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (type == kDouble) return std::bit_cast<double>(bits);
    if (type == kUnsignedByte) return static_cast<double>(bits);
    return static_cast<double>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
  }
};

IdxArray ReadArray(const std::string& path) {
  InputFile file(path);
  uint8_t head[4];
  if (file.Read(head, 4) != 4 || head[0] != 0 || head[1] != 0 || BytesOfType(head[2]) == 0 ||
      head[3] == 0) {
    file.RejectPackaging();
    Fail(path, ": it does not start as an IDX file does. Check the path, and data_config.format.");
  }
  IdxArray array{.type = head[2]};
  for (int dimension = 0; dimension < head[3]; ++dimension) {
    uint8_t field[4];
    if (file.Read(field, 4) != 4) Fail(path, ": its header is cut short. Fetch the file again.");
    const uint64_t size = BigEndian(field, 4) * array.width;
    if (size >= Graph::kMostWidth || (size == 0 && dimension > 0)) {
      Fail(path, ": its header gives a size of ", size, ", but needs from 1 to ",
           Graph::kMostWidth - 1, ". Fetch the file again.");
    }
    (dimension == 0 ? array.rows : array.width) = static_cast<int>(size);
  }
  // Memory follows the bytes that are there, in case the header is wrong.
  const size_t promised = static_cast<size_t>(array.rows) * array.width * BytesOfType(array.type);
  while (array.bytes.size() < promised) {
    const size_t done = array.bytes.size();
    array.bytes.resize(std::min(promised, done + (size_t{1} << 20)));
    if (const size_t found = done + file.Read(&array.bytes[done], array.bytes.size() - done);
        found < array.bytes.size()) {
      Fail(path, ": its header promises ", promised, " bytes of values, but there are ", found,
           ". Fetch the file again.");
    }
  }
  if (file.Read(head, 1) != 0)
    Fail(path, ": it has more data after the ", promised,
         " bytes that its header promises. Fetch the file again.");
  return array;
}

// train-images-idx3-ubyte goes with train-labels-idx1-ubyte.
std::string LabelsBeside(const std::filesystem::path& images) {
  std::string name = images.filename();
  const size_t word = name.rfind("images");
  if (word == std::string::npos) return "";
  name.replace(word, 6, "labels");
  if (const size_t idx = name.rfind("idx"); idx != std::string::npos && idx + 3 < name.size())
    name[idx + 3] = '1';
  return FindPlainOrCompressed(images.parent_path() / WithoutCompressionSuffix(name));
}

Column FeatureColumn(IdxArray array, const Table& table) {
  if (array.type == kUnsignedByte) return ByteColumn{array.width, std::move(array.bytes)};
  Rows rows{.width = array.width, .count = array.rows};
  RequireRoom(1.0 * array.rows * array.width * sizeof(float), table.path + ": reading its values",
              "Use a part of it.");
  rows.values.resize(static_cast<size_t>(array.rows) * array.width);
  for (size_t i = 0; i < rows.values.size(); ++i) {
    if (!(std::abs(array.At(i)) <= std::numeric_limits<float>::max())) {
      Fail(table.At(static_cast<int>(i / array.width)), "found ", array.At(i),
           ", but needs finite numbers.");
    }
    rows.values[i] = static_cast<float>(array.At(i));
  }
  return rows;
}

TextColumn LabelColumn(const IdxArray& array) {
  TextColumn labels(',');
  for (size_t row = 0; row < static_cast<size_t>(array.rows); ++row) {
    std::string cell;
    for (int col = 0; col < array.width; ++col)
      cell += Cat(col > 0 ? "," : "", array.At(row * array.width + col));
    labels.Add(cell);
  }
  return labels;
}

Table ReadIdx(const ReadCall& call) {
  const std::string& paths = call.path;
  std::error_code ignored;
  const size_t comma =
      std::filesystem::exists(paths, ignored) ? std::string::npos : paths.rfind(',');
  Table table{.path = paths.substr(0, comma)};
  IdxArray features = ReadArray(table.path);
  table.num_rows = features.rows;
  table.Add("features", FeatureColumn(std::move(features), table));

  const std::string labels_path =
      comma == std::string::npos
          ? LabelsBeside(table.path)
          : (std::filesystem::path(table.path).parent_path() / paths.substr(comma + 1)).string();
  if (labels_path.empty()) {
    table.advice =
        "IDX labels are looked for in a file with \"labels\" in place of \"images\" in its name. "
        "For another name in the same folder, give the data as folder/features,labels.";
    return table;
  }
  const IdxArray labels = ReadArray(labels_path);
  if (labels.rows != table.num_rows) {
    Fail(labels_path, ": it has ", Count(labels.rows, "label"), ", but ", table.path, " has ",
         Count(table.num_rows, "row"), ". Check that the two files belong together.");
  }
  table.Add("label", LabelColumn(labels));
  return table;
}

const RegisterReader kIdx(
    {.type = "idx", .read = ReadIdx, .settings = {}, .takes_file_pairs = true});

}  // namespace
}  // namespace paddle_mini
