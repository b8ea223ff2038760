#pragma once

#include "data/io/input_file.h"
#include "data/io/line_parser.h"
#include "data/table.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/registry.h"

namespace paddle_mini {

struct ReadCall {
  std::string path;
  const DataConfig& config;
  // For formats whose columns the file names.
  std::optional<bool> header = {};
  std::vector<std::string> known_columns = {};   // The training file's, or the config's; or empty.
  std::vector<std::string> wanted_columns = {};  // Names that the config mentions.
  // Rows are wanted as they come: a piece ends where a pipe pauses, and may end inside a query.
  bool eager = false;
  const CpuDevice* host = nullptr;            // Whose threads may parse; or null.
  std::vector<std::string> layer_names = {};  // Of the data layers, which a header may have too.
  bool is_one_of_several = false;             // Other files' rows join this one's.
  std::shared_ptr<InputFile> opened = {};     // If it has been looked into, as a pipe opens once.
  std::string lone_column = {};  // What to call the only column of a file that has no header.
};

// A file that can be read a piece at a time, and so may be larger than memory.
class TableReader {
 public:
  virtual ~TableReader() = default;

  // The next whole samples, of about so many `bytes`. It has no rows only at the end.
  virtual Table Read(size_t bytes) = 0;

  // How many bytes that was, once uncompressed.
  virtual size_t piece_bytes() const = 0;
};

// The same for a text file.
class PieceReader : public TableReader {
 public:
  explicit PieceReader(ReadCall call);

  Table Read(size_t bytes) override;
  size_t piece_bytes() const override { return file_->piece_bytes(); }

 protected:
  // Reads lines until it has some rows and PieceIsFull, or the file ends.
  virtual Table ReadPiece() = 0;

  // Gives the parser one line, and more until PieceIsFull, on as many threads as there are. False
  // if the file ended first.
  bool ParseLines(LineParser& parser);

  bool PieceIsFull() const {
    return piece_bytes() >= wanted_ || (call_.eager && file_->IsPaused());
  }

  const ReadCall& call() const { return call_; }

  // In the config's encoding, and past the lines that it skips.
  InputFile& file() { return *file_; }

 private:
  const ReadCall call_;
  const std::shared_ptr<InputFile> file_;
  size_t wanted_ = 0;
};

template <class Reader>
std::unique_ptr<PieceReader> OpenPieces(const ReadCall& call) {
  return std::make_unique<Reader>(call);
}

// A file format, which configs name in data_config.format.
struct ReaderSpec {
  std::string type;
  // One of these, or `open_binary`: it reads a whole file, or is OpenPieces of a PieceReader.
  Table (*read)(const ReadCall&) = nullptr;
  std::unique_ptr<PieceReader> (*open)(const ReadCall&) = nullptr;
  // The fields on how a file was saved that it takes. PieceReader applies these two.
  std::vector<std::string> settings = {"encoding", "skip_rows"};
  std::unique_ptr<TableReader> (*open_binary)(const ReadCall&) = nullptr;
  // Its files name their own columns. Where a config gives one such format, a file of another is
  // read as what it is.
  bool is_table = false;
  // For such a format: whether a file is one of its own, by its name or its first bytes.
  bool (*recognizes)(const std::string& path) = nullptr;
  bool scatters_queries = false;     // A query's rows may lie apart in a file.
  bool takes_file_pairs = false;     // A comma in a path joins the two halves of one data set.
  bool takes_any_separator = false;  // It asks SeparatorTextOf, where others ask SeparatorOf.
  bool reads_side_files = false;     // It applies FILE.query and FILE.weight by itself.
};

using ReaderRegistry = Registry<ReaderSpec>;

struct RegisterReader {
  explicit RegisterReader(ReaderSpec spec) { ReaderRegistry::Add(std::move(spec)); }
};

// The config's reader, once the fields on how files were saved are found to suit it.
const ReaderSpec& ReaderOf(const Config& config);

// The separator that the config gives, if that is a tab or one mark.
std::optional<char> SeparatorOf(const DataConfig& config);

// The same, or a space, or several marks; or empty.
std::string SeparatorTextOf(const DataConfig& config);

bool IsJsonObject(std::string_view text);

// Fails if a file's first row, at `where`, is a JSON object, which other formats would take as
// text.
void RejectJsonLine(std::string_view line, const std::string& where);

}  // namespace paddle_mini
