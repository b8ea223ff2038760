#include "model/search/index.h"

#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <unordered_set>

#include "data/io/census.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kIndexMagic = "PMINDEX1";

// Then come the length of each id in 32 bits, the ids, and the vectors.
struct IndexHeader {
  uint64_t model;
  uint64_t corpus;
  uint32_t rows;
  uint32_t width;
  uint64_t id_bytes;
  uint64_t checksum;  // Of all that follows.
};

struct PackedIds {
  std::vector<uint32_t> lengths;
  std::string text;
};

uint64_t ChecksumOfIndex(const PackedIds& ids, std::span<const float> vectors) {
  uint64_t sum = XXH3_64bits(ids.lengths.data(), ids.lengths.size() * sizeof(uint32_t));
  sum = XXH3_64bits_withSeed(ids.text.data(), ids.text.size(), sum);
  return XXH3_64bits_withSeed(vectors.data(), vectors.size_bytes(), sum);
}

void WriteIndex(const Index& index, AtomicFile& file) {
  PackedIds ids;
  for (const std::string& id : index.ids) {
    ids.lengths.push_back(static_cast<uint32_t>(id.size()));
    ids.text += id;
  }
  const IndexHeader header{index.model,
                           index.corpus,
                           static_cast<uint32_t>(index.size()),
                           static_cast<uint32_t>(index.width),
                           ids.text.size(),
                           ChecksumOfIndex(ids, index.vectors)};
  file.Write(kIndexMagic.data(), kIndexMagic.size());
  file.Write(&header, sizeof header);
  file.Write(ids.lengths.data(), ids.lengths.size() * sizeof(uint32_t));
  file.Write(ids.text.data(), ids.text.size());
  file.Write(index.vectors.data(), index.vectors.size() * sizeof(float));
  file.Commit();
}

// Nothing if it is damaged. It fails if the file is something else, which must not be replaced.
std::optional<Index> ReadIndexIfWhole(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    Fail(path, ": cannot read the index: ", LastSystemError(),
         ". Give the corpus to make it from.");
  const auto read = [&](void* to, size_t bytes) {
    file.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
  };
  std::string magic(kIndexMagic.size(), ' ');
  read(magic.data(), magic.size());
  if (magic != kIndexMagic)
    Fail(path, ": it is not an index, so it is left as it is. Give the index another name.");
  IndexHeader header{};
  read(&header, sizeof header);
  std::error_code ignored;
  const auto size = static_cast<double>(std::filesystem::file_size(path, ignored));
  const double promised = static_cast<double>(magic.size() + sizeof header) +
                          static_cast<double>(header.id_bytes) +
                          4.0 * header.rows * (1.0 + header.width);
  if (!file || size != promised || header.rows == 0 || header.rows > INT32_MAX) return std::nullopt;
  RequireRoom(size, path + ": storing its vectors", "Search a part of the corpus at a time.");
  Index index{header.model, header.corpus, static_cast<int>(header.width)};
  PackedIds ids{std::vector<uint32_t>(header.rows), std::string(header.id_bytes, ' ')};
  index.vectors.resize(size_t{header.rows} * header.width);
  read(ids.lengths.data(), ids.lengths.size() * sizeof(uint32_t));
  read(ids.text.data(), ids.text.size());
  read(index.vectors.data(), index.vectors.size() * sizeof(float));
  if (!file || header.checksum != ChecksumOfIndex(ids, index.vectors)) return std::nullopt;
  std::string_view rest = ids.text;
  for (const uint32_t length : ids.lengths)
    rest.remove_prefix(index.ids.emplace_back(rest.substr(0, length)).size());
  return index;
}

}  // namespace

std::vector<Hit> Index::Search(std::span<const float> queries, int k, const CpuDevice& host) const {
  return Nearest(host, {queries.data(), static_cast<int>(queries.size() / width), width},
                 {vectors.data(), size(), width}, std::min(k, size()));
}

Index IndexOf(Table& corpus, Embedder& documents, uint64_t model, const std::string& file,
              Notes& notes) {
  if (corpus.num_rows == 0) Fail(corpus.path, ": the corpus has no rows.");
  Index index{model, file.empty() ? 0 : Census::Of(corpus, CallerOnly()).hash, documents.width(),
              IdsOf(corpus)};
  const std::unordered_set<std::string_view> distinct(index.ids.begin(), index.ids.end());
  notes.AddCount(corpus.path + ": ", index.size() - std::ssize(distinct), "document",
                 " had the id of an earlier one.");
  if (std::error_code ignored; !file.empty() && std::filesystem::exists(file, ignored)) {
    std::optional<Index> kept = ReadIndexIfWhole(file);
    if (kept && kept->model == model && kept->corpus == index.corpus &&
        kept->width == index.width && kept->ids == index.ids)
      return std::move(*kept);
    notes.Add(Cat(file, ": it ",
                  !kept                  ? "was damaged"
                  : kept->model != model ? "was built with a different model"
                                         : "was built from a different corpus",
                  ", so it is rebuilt."));
  }
  // A file that cannot be written is found before the long wait.
  std::optional<AtomicFile> out;
  if (!file.empty()) out.emplace(file, "index");
  const Phase phase("embedding " + corpus.path);
  index.vectors = documents.ForSearch(corpus);
  if (out) WriteIndex(index, *out);
  return index;
}

Index ReadIndex(const std::string& file, uint64_t model, int width) {
  std::optional<Index> index = ReadIndexIfWhole(file);
  if (index && index->model == model && index->width == width) return std::move(*index);
  Fail(file, ": the index ", index ? "was built with a different model" : "is damaged or cut short",
       ". Give the corpus too, to rebuild it.");
}

}  // namespace paddle_mini
