// JSON Lines: an object a line, whose keys name the columns.

#include <algorithm>
#include <filesystem>

#include "data/features/vocabulary.h"
#include "data/io/extension.h"
#include "data/reader.h"
#include "data/readers/json_cells.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

class JsonRows final : public LineParser {
 public:
  explicit JsonRows(const std::string& path)
      : path_(path),
        json_([this] { return Cat(path_, ":", number_, ": "); },
              "Fix the line or remove it, and write such files with a JSON library.") {}

  int size() const { return static_cast<int>(lines_.size()); }

  void Add(std::string_view text, int64_t number) override {
    if ((text = Trim(text)).empty()) return;
    int next = 0;
    json_.VisitRow(
        OpenLine(text, number), [&](std::string_view name, simdjson::ondemand::value& value) {
          // Keys mostly come in the same order.
          const int id = next < names_.size() && names_.name(next) == name ? next : IdOf(name);
          next = id + 1;
          if (id >= kMostKeys) {
            json_.Reject("a file may have up to ", kMostKeys, " different keys, and ", Quote(name),
                         " is one more. ", kKeysAsData);
          }
          if (std::exchange(keys_[id].last_line, number) == number)
            json_.Reject("the key ", Quote(name), " appears twice. Rename one, or remove it.");
          ++num_values_;
          if (value.raw_json_token().starts_with('{')) return false;
          PaddedCells(id).Add(json_.CellOf(value));
          return true;
        });
    if (json_.has_more_text())
      json_.Reject("more text follows the object. Give each object a line of its own.");
    lines_.push_back(number);
    if (AreTooSparse(++num_rows_, names_.size())) {
      json_.Reject("the ", num_rows_, " rows so far have ", names_.size(), " different keys, but ",
                   "each row has fewer than 1 in ", kMostCellsPerValue, " of them. ", kKeysAsData);
    }
    RequireRoomForGaps();
  }

  bool CanFork() const override { return true; }
  std::unique_ptr<LineParser> Fork() const override { return std::make_unique<JsonRows>(path_); }

  bool Join(LineParser& fork) override {
    const auto& later = static_cast<JsonRows&>(fork);
    int num_keys = names_.size();
    for (int id = 0; id < later.names_.size(); ++id)
      num_keys += names_.Find(later.names_.name(id)) < 0 ? 1 : 0;
    // Near a limit, Add has to find the line that passes it.
    if (num_keys > kMostKeys || AreTooSparse(num_rows_ + later.num_rows_, num_keys)) return false;
    for (int theirs = 0; theirs < later.names_.size(); ++theirs) {
      const int id = IdOf(later.names_.name(theirs));
      if (const auto& cells = later.keys_[theirs].cells) PaddedCells(id).AddAll(*cells);
    }
    lines_.insert(lines_.end(), later.lines_.begin(), later.lines_.end());
    num_rows_ += later.num_rows_;
    num_values_ += later.num_values_;
    RequireRoomForGaps();
    return true;
  }

  // It keeps the keys, for the next piece.
  Table TakeTable() {
    Table table{.path = path_, .num_rows = size(), .user_named = true};
    table.has_optional_columns = true;
    for (int id = 0; id < names_.size(); ++id) {
      if (keys_[id].cells) table.Add(names_.name(id), std::exchange(PaddedCells(id), TextColumn()));
    }
    table.lines = std::exchange(lines_, {});
    return table;
  }

 private:
  static constexpr int kMostKeys = 20'000, kMostCellsPerValue = 100;
  static constexpr int64_t kFewCells = 1 << 24;
  static constexpr std::string_view kKeysAsData =
      "Each key becomes a column. If the keys are data, such as words or ids, put them in an array "
      "under one key, or use the libsvm format.";

  struct Key {
    std::optional<TextColumn>
        cells;  // Nothing if it has held only objects. Trailing missing cells are omitted.
    int64_t last_line = 0;
  };

  simdjson::ondemand::object OpenLine(std::string_view line, int64_t number) {
    number_ = number;
    if (line.front() == '[') {
      json_.Reject(
          "found a JSON array, but each line needs to be one object. If the file is an array of "
          "objects, convert it with jq -c '.[]', or save it with pandas' "
          "to_json(orient=\"records\", lines=True).");
    }
    if (line.front() != '{') {
      json_.Reject("found ", Quote(line), ", but each line needs to be a JSON object, such as ",
                   "{\"size\": 3}. Fix the line, or check the file's name and data_config.format.");
    }
    if (line.back() != '}') {
      json_.Reject(
          "the object does not end with the line, as each needs to. If the file is "
          "pretty-printed, convert it with jq -c; otherwise check whether the line was cut "
          "short, or ends in a comma.");
    }
    return json_.Open(line_.assign(line));
  }

  int IdOf(std::string_view name) {
    const int id = names_.Add(name);
    keys_.resize(names_.size());
    return id;
  }

  TextColumn& PaddedCells(int id) {
    TextColumn& cells = keys_[id].cells ? *keys_[id].cells : keys_[id].cells.emplace();
    while (cells.size() < size()) cells.Add("");
    return cells;
  }

  bool AreTooSparse(int64_t rows, int keys) const {
    return rows * keys > std::max(kFewCells, kMostCellsPerValue * num_values_);
  }

  // A missing cell takes memory but no text, so the file's own check does not see it.
  void RequireRoomForGaps() {
    const double bytes = 1.0 * sizeof(size_t) * size() * names_.size();
    if (bytes <= bytes_checked_) return;
    RequireRoom(bytes, Cat(path_, ": a table of its first rows and ", Count(names_.size(), "key")),
                "Use fewer keys, or stream the file by setting a shuffle_buffer.");
    bytes_checked_ = 1.125 * bytes;
  }

  const std::string& path_;
  JsonCells json_;
  std::string line_;
  int64_t number_ = 0;
  Vocabulary names_;
  std::vector<Key> keys_;
  std::vector<int64_t> lines_;
  int64_t num_rows_ = 0, num_values_ = 0;  // In all pieces so far.
  double bytes_checked_ = 1 << 20;
};

class JsonLinesReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    const int64_t lines_before = file().line();
    while (ParseLines(rows_) && rows_.size() == 0) continue;
    Table table = rows_.TakeTable();
    table.notes.AddCount(table.path + ": skipped ", file().line() - lines_before - table.num_rows,
                         "blank line", ".");
    return table;
  }

  JsonRows rows_{call().path};
};

// A broken object counts, so that it is reported and not read as a row of csv. Objects with
// tabs between them are cells.
bool StartsWithJsonObject(const std::string& path) {
  try {
    InputFile file(path);
    while (const std::optional<std::string_view> text = file.NextLine()) {
      const std::string_view line = Trim(*text);
      if (line.empty()) continue;
      const std::string_view inside = Trim(line.substr(1));
      return line.front() == '{' && line.back() == '}' && line.find("}\t") == line.npos &&
             (inside[0] == '"' || inside == "}");
    }
  } catch (const Error&) {
    return false;  // The reader that gets the file says what is wrong with it.
  }
  return false;
}

bool IsJsonLines(const std::string& path) {
  std::error_code ignored;
  return HasExtension(path, {".jsonl", ".ndjson", ".json"}) ||
         (path != kStandardInput && std::filesystem::is_regular_file(path, ignored) &&
          StartsWithJsonObject(path));
}

const RegisterReader kJsonLines({.type = "jsonl",
                                 .open = OpenPieces<JsonLinesReader>,
                                 .is_table = true,
                                 .recognizes = IsJsonLines});

}  // namespace
}  // namespace paddle_mini
