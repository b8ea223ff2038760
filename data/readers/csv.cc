// Tables whose cells are parted by commas, semicolons or tabs. docs/data.md has the details.

#include <algorithm>
#include <utility>

#include "data/reader.h"
#include "data/readers/csv_header.h"
#include "data/readers/csv_layout.h"
#include "data/readers/csv_numbers.h"
#include "data/readers/csv_splitter.h"

namespace paddle_mini {
namespace {

class CsvReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    Notes notes;
    for (bool has_more = true;;) {
      table_ = {.path = call().path, .user_named = true, .notes = std::move(notes)};
      columns_.assign(layout_.width, TextColumn());
      if (!splitter_) ReadFirstLines();
      while (has_more && (table_.num_rows == 0 || splitter_->is_open() || !PieceIsFull())) {
        const auto line = file().NextLine();
        has_more = line.has_value();
        if (has_more) Add(*line, file().line());
      }
      Table piece = Finish();
      if (piece.num_rows > 0) decimal_marks_.UsePoints(piece, call().config, layout_.separator);
      if (piece.num_rows > 0 || !has_more) return piece;
      notes = std::move(piece.notes);  // It had only a header.
    }
  }

  // Enough of a file to tell its layout from.
  void ReadFirstLines() {
    constexpr size_t kMostLines = 100, kMostBytes = 1 << 20;
    int64_t number = file().line();
    std::vector<std::string> lines;
    for (size_t filled = 0, bytes = 0; filled < kMostLines && bytes < kMostBytes;) {
      const auto line =
          filled > 0 && call().eager && file().IsPaused() ? std::nullopt : file().NextLine();
      if (!line) break;
      lines.emplace_back(*line);
      filled += line->empty() ? 0 : 1;
      bytes += line->size() + sizeof(std::string);
    }
    layout_ = ChooseLayout(lines, call());
    splitter_.emplace(layout_.separator);
    columns_.resize(layout_.width);
    for (const std::string& line : lines) Add(line, ++number);
  }

  // Gathers every row, a header included, in columns that have no names yet.
  void Add(std::string_view line, int64_t number) {
    if (!splitter_->is_open()) {
      if (Trim(line).empty()) {
        blank_rows_ += layout_.width == 1 && first_line_ > 0 ? 1 : 0;
        return;
      }
      row_line_ = number;
    }
    if (splitter_->Add(line) == CsvSplitter::Result::kStrayQuote) {
      Fail(At(row_line_), "a quote opens a cell here, but the next one, on line ", number,
           ", is not at the end of a cell. Put the whole cell in quotes, and double those inside.");
    }
    if (splitter_->is_open()) return;
    // In a file with no quoting at all, two quotes that happen to match would do this.
    if (layout_.separator == '\t' && number > row_line_ && !std::exchange(noted_long_row_, true))
      table_.notes.Add(Cat(At(row_line_), "quotes make one row of the lines up to ", number, "."));
    AddRow(splitter_->cells());
  }

  Table Finish() {
    if (splitter_->is_open())
      Fail(At(row_line_), "a quote that opens here is never closed. Close it, or double it.");
    table_.notes.AddCount(table_.path + ": skipped ", std::exchange(blank_rows_, 0), "row",
                          " with nothing in it.");
    for (TextColumn& column : columns_) table_.columns.emplace_back(std::move(column));
    if (table_.num_rows == 0) return std::move(table_);
    DropTrailingSeparators();
    if (heading_) return heading_->Apply(std::move(table_));

    const int first = CountPaddedTitleRows(table_, call());
    if (title_line_ > 0 && !IsClearHeader(table_, first, call())) {
      RejectRow(title_line_, title_width_,
                Cat("If the lines above ", table_.lines[0], " are a title, give --set=skip_rows=",
                    table_.lines[0] - 1, ". Otherwise, put"));
    }
    if (title_line_ > 0 || first > 0) {
      table_.notes.Add(table_.At(first) +
                       "took this row as the header, and skipped the title above it.");
    }
    heading_ = ReadHeading(table_, first, call());
    return heading_->Apply(std::move(table_), heading_->cells.empty() ? 0 : first + 1);
  }

  std::string At(int64_t line) const { return Cat(table_.path, ":", line, ": "); }

  // A separator at the end of every line would otherwise make the last column, and so the label,
  // one with nothing in it.
  void DropTrailingSeparators() {
    const size_t fewest =
        heading_ ? heading_->names.size() : std::max<size_t>(call().known_columns.size(), 1);
    while (table_.columns.size() > fewest) {
      const auto& last = std::get<TextColumn>(table_.columns.back());
      for (int row = 0; row < last.size(); ++row) {
        if (last[row].empty()) continue;
        if (!heading_) return;
        Fail(table_.At(row), "found ", Quote(last[row]), " in column ", table_.columns.size(),
             ", which is empty at the start of the file. Name that column in a header.");
      }
      table_.columns.pop_back();
    }
  }

  void AddRow(const std::vector<std::string>& cells) {
    // In a table of one column, "" is a missing cell.
    if ((layout_.width > 1 || cells.size() > 1) &&
        std::ranges::all_of(cells, &std::string::empty)) {
      ++blank_rows_;
    } else if (cells.size() == layout_.width) {
      for (size_t i = 0; i < cells.size(); ++i) columns_[i].Add(cells[i]);
      table_.lines.push_back(row_line_);
      ++table_.num_rows;
      if (first_line_ == 0) first_line_ = row_line_;
    } else if (first_line_ > 0) {
      RejectRow(row_line_, cells.size(), "Give each row every cell, even if empty, and put");
    } else if (title_line_ == 0) {
      title_line_ = row_line_;
      title_width_ = cells.size();
    }
  }

  [[noreturn]] void RejectRow(int64_t line, size_t width, std::string_view advice) const {
    Fail(At(line), "this row has ", Count(width, "cell"), ", but line ", first_line_, " has ",
         layout_.width, ", parted by ",
         layout_.separator == '\t' ? "tabs" : Quote({&layout_.separator, 1}), ". ", advice,
         " double quotes round a cell that holds the separator; or give --set=separator.");
  }

  CsvLayout layout_{};
  std::optional<CsvSplitter> splitter_;
  std::optional<CsvHeading> heading_;
  DecimalMarks decimal_marks_;
  Table table_;
  std::vector<TextColumn> columns_;
  int64_t first_line_ = 0;  // Of the first row.
  int64_t row_line_ = 0;
  int64_t title_line_ = 0;  // The first of the rows at the top that have another width, or 0.
  size_t title_width_ = 0;
  int64_t blank_rows_ = 0;  // Those that could be meant as rows with nothing in them.
  bool noted_long_row_ = false;
};

const RegisterReader kCsv({.type = "csv",
                           .open = OpenPieces<CsvReader>,
                           .settings = {"encoding", "skip_rows", "separator", "decimal_mark"}});

}  // namespace
}  // namespace paddle_mini
