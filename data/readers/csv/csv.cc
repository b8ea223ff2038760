// Tables of comma-separated values and the like. docs/files.md has the details.

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "data/io/extension.h"
#include "data/reader.h"
#include "data/readers/csv/csv_header.h"
#include "data/readers/csv/csv_numbers.h"
#include "data/readers/csv/csv_rows.h"

namespace paddle_mini {
namespace {

class CsvReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    if (!rows_) ReadFirstLines();
    Notes notes;
    for (bool has_more = true;;) {
      while (has_more && !(rows_->CanEndPiece() && PieceIsFull())) has_more = ParseLines(*rows_);
      Table piece = NameColumns(rows_->TakeTable(std::move(notes)));
      if (piece.num_rows > 0) decimal_marks_.UsePoints(piece, call().config, rows_->separator());
      if (piece.num_rows > 0 || !has_more) return piece;
      notes = std::move(piece.notes);  // It had only a header.
    }
  }

  // Enough of a file to tell its layout from.
  void ReadFirstLines() {
    constexpr size_t kMostLines = 100, kMostBytes = 1 << 20;
    int64_t number = file().line();
    std::vector<std::string> lines;
    bool has_text = false;
    for (size_t filled = 0, bytes = 0; filled < kMostLines && bytes < kMostBytes;) {
      const auto line =
          filled > 0 && call().eager && file().IsPaused() ? std::nullopt : file().NextLine();
      if (!line) break;
      if (!Trim(*line).empty() && !std::exchange(has_text, true))
        RejectJsonLine(*line, file().Here());
      lines.emplace_back(*line);
      filled += line->empty() ? 0 : 1;
      bytes += line->size() + sizeof(std::string);
    }
    rows_.emplace(call().path, ChooseLayout(lines, call()));
    for (const std::string& line : lines) rows_->Add(line, ++number);
  }

  Table NameColumns(Table table) {
    if (table.num_rows == 0) return table;
    DropTrailingSeparators(table);
    if (heading_) return heading_->Apply(std::move(table));

    const int first = CountPaddedTitleRows(table, call());
    if (rows_->has_title() && !IsClearHeader(table, first, call())) {
      if (HasRowNames(table)) return NameWithRowNames(std::move(table));
      rows_->RejectTitle(Cat("If the lines above ", table.lines[0],
                             " are a title, give --set=skip_rows=", table.lines[0] - 1));
    }
    if (rows_->has_title() || first > 0) {
      table.notes.Add(table.At(first) +
                      "took this row as the header, and skipped the title above it.");
    }
    heading_ = ReadHeading(table, first, call());
    return heading_->Apply(std::move(table), heading_->cells.empty() ? 0 : first + 1);
  }

  // R's write.table gives its column of row names no cell in the header. A header that has lost a
  // name looks much the same, so the rows have to be numbered, or the header quoted as R does it.
  bool HasRowNames(const Table& table) const {
    const std::span<const std::string> header = rows_->lone_title();
    if (!call().header.value_or(true) || header.size() < 2 ||
        header.size() + 1 != table.columns.size() || std::ranges::any_of(header, IsNumber))
      return false;
    const auto& names = std::get<TextColumn>(table.columns[0]);
    std::unordered_set<std::string_view> seen;
    for (int row = 0; row < names.size(); ++row) {
      if (names[row].empty() || !seen.insert(names[row]).second ||
          (!rows_->title_is_quoted() && names[row] != Cat(row + 1)))
        return false;
    }
    return true;
  }

  Table NameWithRowNames(Table table) {
    const std::string where = Cat(table.path, ":", rows_->title_line(), ": ");
    std::vector<std::string> cells = {""};
    cells.insert(cells.end(), rows_->lone_title().begin(), rows_->lone_title().end());
    heading_ = HeadingOf(std::move(cells), where, call());
    table.notes.Add(where +
                    "this header is one cell short, so the first column is read as row names.");
    return heading_->Apply(std::move(table));
  }

  // A separator at the end of every line would otherwise make the last column, and so the label,
  // one with nothing in it.
  void DropTrailingSeparators(Table& table) const {
    const size_t fewest =
        heading_ ? heading_->names.size() : std::max<size_t>(call().known_columns.size(), 1);
    while (table.columns.size() > fewest) {
      const auto& last = std::get<TextColumn>(table.columns.back());
      for (int row = 0; row < last.size(); ++row) {
        if (last[row].empty()) continue;
        if (!heading_) return;
        Fail(table.At(row), "found ", Quote(last[row]), " in column ", table.columns.size(),
             ", which is empty at the start of the file. Name that column in a header.");
      }
      table.columns.pop_back();
    }
  }

  std::optional<CsvRows> rows_;
  std::optional<CsvHeading> heading_;
  DecimalMarks decimal_marks_;
};

const RegisterReader kCsv({.type = "csv",
                           .open = OpenPieces<CsvReader>,
                           .settings = {"encoding", "skip_rows", "separator", "decimal_mark",
                                        "quoting"},
                           .is_table = true,
                           .recognizes =
                               [](const std::string& path) {
                                 return HasExtension(path, {".csv", ".tsv"});
                               },
                           .takes_any_separator = true});

}  // namespace
}  // namespace paddle_mini
