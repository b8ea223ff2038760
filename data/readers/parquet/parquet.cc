// Parquet files, which a module decodes into Arrow's batches.

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "data/io/arrow_import.h"
#include "data/io/extension.h"
#include "data/reader.h"
#include "data/readers/parquet/module_loader.h"
#include "math/cpu/limits.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// A file starts and ends with one of these.
constexpr std::string_view kParquetMark = "PAR1", kEncryptedParquetMark = "PARE";

std::string ParquetMarkAt(std::ifstream& file, std::ios::seekdir side) {
  std::string mark(kParquetMark.size(), '\0');
  file.seekg(side == std::ios::end ? -std::ssize(mark) : 0, side)
      .read(mark.data(), std::ssize(mark));
  return mark;
}

// Finds the usual mistakes, of which Arrow would say only that a mark is missing.
void RequireParquetFile(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) {
    Fail(path, ": it is a folder. Name its part files with a glob, in quotes: '",
         (fs::path(path) / "*.parquet").string(), "'.");
  }
  if (path == kStandardInput || fs::is_other(status)) {
    Fail(path, ": Parquet cannot be read from a pipe, since a file's index is at its end. Save it ",
         "as a file, or pipe csv or JSON Lines.");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) Fail(path, ": cannot read the data: ", LastSystemError(), ". Check the path.");
  const std::string first = ParquetMarkAt(file, std::ios::beg);
  if (first == kEncryptedParquetMark)
    Fail(path, ": it is encrypted, and so cannot be read. Save a copy that is not.");
  for (const char* mark : {"\x1f\x8b", "\x28\xb5\x2f\xfd", "BZh", "\xfd\x37zX", "PK\x03\x04"}) {
    if (first.starts_with(mark)) {
      Fail(path,
           ": it is compressed as a whole, which a Parquet file may not be. Unpack it first; ",
           "Parquet compresses its own pages.");
    }
  }
  if (first != kParquetMark) {
    Fail(path, ": it is not a Parquet file, since it does not start with PAR1. Check that it is ",
         "the right file, and its name and data_config.format.");
  }
  if (ParquetMarkAt(file, std::ios::end) != kParquetMark) {
    Fail(path, ": it does not end as a Parquet file does, so it was cut short or is still being ",
         "written. Copy it or write it again.");
  }
}

class ParquetReader final : public TableReader {
 public:
  explicit ParquetReader(std::string path) : path_(std::move(path)) {
    RequireParquetFile(path_);
    OpenParquetStream(call_, stream_);
  }
  ParquetReader(const ParquetReader&) = delete;
  ParquetReader& operator=(const ParquetReader&) = delete;
  ~ParquetReader() override { stream_.release(&stream_); }

  Table Read(size_t bytes) override {
    call_.wanted_bytes = static_cast<int64_t>(std::clamp<size_t>(bytes, 1, INT64_MAX));
    call_.given_bytes = 0;
    Table table = ImportArrowStream(stream_, path_, [&] {
      Phase::Poll();
      return call_.given_bytes >= call_.wanted_bytes;
    });
    table.lines.resize(table.num_rows);
    for (int64_t& line : table.lines) line = -++rows_read_;
    return table;
  }

  size_t piece_bytes() const override { return call_.given_bytes; }

 private:
  const std::string path_;
  PaddleMiniParquetCall call_{.path = path_.c_str(),
                              .most_memory = static_cast<int64_t>(cpu::MemoryLimit())};
  ArrowArrayStream stream_{};
  int64_t rows_read_ = 0;
};

std::unique_ptr<TableReader> OpenParquet(const ReadCall& call) {
  return std::make_unique<ParquetReader>(call.path);
}

bool IsParquet(const std::string& path) {
  if (HasExtension(path, {".parquet", ".pq"})) return true;
  std::error_code ignored;
  if (path == kStandardInput || !std::filesystem::is_regular_file(path, ignored)) return false;
  std::ifstream file(path, std::ios::binary);
  const std::string mark = ParquetMarkAt(file, std::ios::beg);
  // A csv may start with PAR1 too. A file that was cut short still has a page header, from 0x15.
  const int next = file.get();
  return (mark == kParquetMark || mark == kEncryptedParquetMark) &&
         (next == 0x15 || ParquetMarkAt(file, std::ios::end) == mark);
}

const RegisterReader kParquet({.type = "parquet",
                               .settings = {},
                               .open_binary = OpenParquet,
                               .is_table = true,
                               .recognizes = IsParquet});

}  // namespace
}  // namespace paddle_mini
