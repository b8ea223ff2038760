#include "data/readers/csv/csv_rows.h"

#include <algorithm>
#include <utility>

namespace paddle_mini {
namespace {

constexpr std::string_view kQuotingAdvice =
    " If quotes are ordinary text in this file, give --set=quoting=false.";

}  // namespace

void CsvRows::Add(std::string_view line, int64_t number) {
  if (!splitter_.is_open()) {
    if (Trim(line).empty()) {
      blank_rows_ += layout_.width == 1 && first_line_ > 0 ? 1 : 0;
      return;
    }
    row_line_ = number;
    row_is_quoted_ = line.starts_with('"');
  }
  if (splitter_.Add(line) == CsvSplitter::Result::kStrayQuote) {
    Fail(At(row_line_), "a quote opens a cell here, but the next one, on line ", number,
         ", is not at the end of a cell. Put the whole cell in quotes, and double those inside.",
         kQuotingAdvice);
  }
  if (splitter_.is_open()) return;
  // In a file with no quoting at all, two quotes that happen to match would do this.
  if (layout_.separator == "\t" && number > row_line_ && long_row_note_.empty())
    long_row_note_ =
        Cat(At(row_line_), "quotes make one row of the lines up to ", number, ".", kQuotingAdvice);
  AddRow(splitter_.cells());
}

std::unique_ptr<LineParser> CsvRows::Fork() const {
  auto fork = std::make_unique<CsvRows>(path_, layout_);
  fork->first_line_ = first_line_;
  return fork;
}

bool CsvRows::Join(LineParser& fork) {
  if (splitter_.is_open()) return false;
  auto& later = static_cast<CsvRows&>(fork);
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AddAll(later.columns_[i]);
  lines_.insert(lines_.end(), later.lines_.begin(), later.lines_.end());
  blank_rows_ += later.blank_rows_;
  if (long_row_note_.empty()) long_row_note_ = later.long_row_note_;
  splitter_ = std::move(later.splitter_);
  row_line_ = later.row_line_;
  return true;
}

Table CsvRows::TakeTable(Notes notes) {
  if (splitter_.is_open())
    Fail(At(row_line_), "a quote that opens here is never closed. Close it, or double it.",
         kQuotingAdvice);
  if (!long_row_note_.empty() && !std::exchange(gave_long_row_note_, true))
    notes.Add(long_row_note_);
  notes.AddCount(path_ + ": skipped ", std::exchange(blank_rows_, 0), "row",
                 " with nothing in it.");
  Table table{.path = path_,
              .num_rows = static_cast<int>(lines_.size()),
              .user_named = true,
              .lines = std::exchange(lines_, {}),
              .notes = std::move(notes)};
  for (TextColumn& column : columns_)
    table.columns.emplace_back(std::exchange(column, TextColumn()));
  return table;
}

void CsvRows::AddRow(const std::vector<std::string>& cells) {
  // In a table of one column, "" is a missing cell.
  if ((layout_.width > 1 || cells.size() > 1) && std::ranges::all_of(cells, &std::string::empty)) {
    ++blank_rows_;
  } else if (cells.size() == layout_.width) {
    for (size_t i = 0; i < cells.size(); ++i) columns_[i].Add(cells[i]);
    lines_.push_back(row_line_);
    if (first_line_ == 0) first_line_ = row_line_;
  } else if (first_line_ > 0) {
    RejectRow(row_line_, cells.size(), "Give each row every cell, even if empty");
  } else if (++title_rows_ == 1) {
    title_line_ = row_line_;
    title_ = cells;
    title_is_quoted_ = row_is_quoted_;
  }
}

void CsvRows::RejectRow(int64_t line, size_t width, std::string_view advice) const {
  // Two stray quotes that happen to match make one cell of several.
  const auto is_joined = [&](const std::string& cell) {
    return cell.find(layout_.separator) != std::string::npos;
  };
  Fail(At(line), "this row has ", Count(width, "cell"), ", but line ", first_line_, " has ",
       layout_.width, ", separated by ",
       layout_.separator == "\t" ? "tabs" : Quote(layout_.separator), ". ", advice,
       layout_.quoting
           ? ". Put double quotes around a cell that holds the separator, or give --set=separator."
           : ". With quoting off, no cell can hold the separator.",
       line > first_line_ && std::ranges::any_of(splitter_.cells(), is_joined) ? kQuotingAdvice
                                                                               : "");
}

}  // namespace paddle_mini
