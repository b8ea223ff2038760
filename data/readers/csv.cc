// Tables whose cells are parted by commas, semicolons or tabs. docs/data.md has the details.

#include <algorithm>
#include <utility>

#include "data/input_file.h"
#include "data/reader.h"
#include "data/readers/csv_header.h"
#include "data/readers/csv_layout.h"
#include "data/readers/csv_numbers.h"
#include "data/readers/csv_splitter.h"

namespace paddle_mini {
namespace {

// Enough of a file to tell its layout from.
std::vector<std::string> FirstLines(InputFile& file) {
  constexpr size_t kMostLines = 100, kMostBytes = 1 << 20;
  std::vector<std::string> lines;
  for (size_t filled = 0, bytes = 0; filled < kMostLines && bytes < kMostBytes;) {
    const auto line = file.NextLine();
    if (!line) break;
    lines.emplace_back(*line);
    filled += line->empty() ? 0 : 1;
    bytes += line->size() + sizeof(std::string);
  }
  return lines;
}

// Gathers every row, a header included, in columns that have no names yet.
class CsvParser {
 public:
  CsvParser(const ReadCall& call, CsvLayout layout)
      : call_(call),
        layout_(layout),
        splitter_(layout.separator),
        table_{.path = call.path, .user_named = true},
        columns_(layout.width) {}

  void Add(std::string_view line, int64_t number) {
    if (!splitter_.is_open()) {
      if (Trim(line).empty()) {
        blank_rows_ += layout_.width == 1 && table_.num_rows > 0 ? 1 : 0;
        return;
      }
      row_line_ = number;
    }
    if (splitter_.Add(line) == CsvSplitter::Result::kStrayQuote) {
      Fail(At(row_line_), "a quote opens a cell here, but the next one, on line ", number,
           ", is not at the end of a cell. Put the whole cell in quotes, and double those inside.");
    }
    if (splitter_.is_open()) return;
    // In a file with no quoting at all, two quotes that happen to match would do this.
    if (layout_.separator == '\t' && number > row_line_ && !std::exchange(noted_long_row_, true))
      table_.notes.push_back(
          Cat(At(row_line_), "quotes make one row of the lines up to ", number, "."));
    AddRow(splitter_.cells());
  }

  Table Finish() {
    if (splitter_.is_open())
      Fail(At(row_line_), "a quote that opens here is never closed. Close it, or double it.");
    if (blank_rows_ > 0)
      table_.notes.push_back(
          Cat(table_.path, ": skipped ", Count(blank_rows_, "row"), " with nothing in it."));
    for (TextColumn& column : columns_) table_.columns.emplace_back(std::move(column));
    if (table_.num_rows == 0) return std::move(table_);
    DropTrailingSeparators();
    const int first = CountPaddedTitleRows(table_, call_);
    if (title_line_ > 0 && !IsClearHeader(table_, first, call_)) {
      RejectRow(title_line_, title_width_,
                Cat("If the lines above ", table_.lines[0], " are a title, give --set=skip_rows=",
                    table_.lines[0] - 1, ". Otherwise, put"));
    }
    if (title_line_ > 0 || first > 0) {
      table_.notes.push_back(table_.At(first) +
                             "took this row as the header, and skipped the title above it.");
    }
    return NameColumns(std::move(table_), first, call_);
  }

 private:
  std::string At(int64_t line) const { return Cat(table_.path, ":", line, ": "); }

  // A separator at the end of every line would otherwise make the last column, and so the label,
  // one with nothing in it.
  void DropTrailingSeparators() {
    const size_t fewest = std::max<size_t>(call_.known_columns.size(), 1);
    while (table_.columns.size() > fewest) {
      const auto& last = std::get<TextColumn>(table_.columns.back());
      for (int row = 0; row < last.size(); ++row) {
        if (!last[row].empty()) return;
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
    } else if (table_.num_rows > 0) {
      RejectRow(row_line_, cells.size(), "Give each row every cell, even if empty, and put");
    } else if (title_line_ == 0) {
      title_line_ = row_line_;
      title_width_ = cells.size();
    }
  }

  [[noreturn]] void RejectRow(int64_t line, size_t width, std::string_view advice) const {
    Fail(At(line), "this row has ", Count(width, "cell"), ", but line ", table_.lines[0], " has ",
         layout_.width, ", parted by ",
         layout_.separator == '\t' ? "tabs" : Quote({&layout_.separator, 1}), ". ", advice,
         " double quotes round a cell that holds the separator; or give --set=separator.");
  }

  const ReadCall& call_;
  const CsvLayout layout_;
  CsvSplitter splitter_;
  Table table_;
  std::vector<TextColumn> columns_;
  int64_t row_line_ = 0;
  int64_t title_line_ = 0;  // The first of the rows at the top that have another width, or 0.
  size_t title_width_ = 0;
  int64_t blank_rows_ = 0;  // Those that could be meant as rows with nothing in them.
  bool noted_long_row_ = false;
};

Table ReadCsv(const ReadCall& call) {
  InputFile file(call);
  int64_t number = file.line();
  const std::vector<std::string> first_lines = FirstLines(file);
  const CsvLayout layout = ChooseLayout(first_lines, call);
  CsvParser parser(call, layout);
  for (const std::string& line : first_lines) parser.Add(line, ++number);
  while (const auto line = file.NextLine()) parser.Add(*line, file.line());
  Table table = parser.Finish();
  UseDecimalPoints(table, call.config, layout.separator);
  return table;
}

const RegisterReader kCsv({"csv", ReadCsv, {"encoding", "skip_rows", "separator", "decimal_mark"}});

}  // namespace
}  // namespace paddle_mini
