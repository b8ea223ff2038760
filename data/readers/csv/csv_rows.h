#pragma once

#include "data/io/line_parser.h"
#include "data/readers/csv/csv_layout.h"
#include "data/readers/csv/csv_splitter.h"

namespace paddle_mini {

// Gathers every row of a table, a header included, in columns that have no names yet.
class CsvRows final : public LineParser {
 public:
  CsvRows(const std::string& path, const CsvLayout& layout)
      : path_(path),
        layout_(layout),
        splitter_(layout.separator, layout.quoting),
        columns_(layout.width) {}

  void Add(std::string_view line, int64_t number) override;
  bool CanFork() const override { return first_line_ > 0; }
  std::unique_ptr<LineParser> Fork() const override;
  bool Join(LineParser& fork) override;

  const std::string& separator() const { return layout_.separator; }
  // Whether there are some rows, and no unfinished one.
  bool CanEndPiece() const { return !lines_.empty() && !splitter_.is_open(); }

  // The rows since the last call. It adds to the `notes`, and gives them to the table.
  Table TakeTable(Notes notes);

  // Whether rows of another width came before the first. RejectTitle blames the first of those.
  bool has_title() const { return title_line_ > 0; }
  [[noreturn]] void RejectTitle(std::string_view advice) const {
    RejectRow(title_line_, title_.size(), advice);
  }

  // The cells of that first row, if it is the only such row; and whether it starts with a quote.
  std::span<const std::string> lone_title() const {
    return std::span(title_).first(title_rows_ == 1 ? title_.size() : 0);
  }
  bool title_is_quoted() const { return title_is_quoted_; }
  int64_t title_line() const { return title_line_; }

 private:
  void AddRow(const std::vector<std::string>& cells);
  [[noreturn]] void RejectRow(int64_t line, size_t width, std::string_view advice) const;
  std::string At(int64_t line) const { return Cat(path_, ":", line, ": "); }

  const std::string& path_;
  const CsvLayout layout_;
  int64_t first_line_ = 0;  // Of the file's first row.
  int64_t title_line_ = 0;
  int64_t title_rows_ = 0;
  std::vector<std::string> title_;
  bool title_is_quoted_ = false;

  CsvSplitter splitter_;
  int64_t row_line_ = 0;        // Where the row in the splitter starts.
  bool row_is_quoted_ = false;  // Whether it starts with a quote.
  std::vector<TextColumn> columns_;
  std::vector<int64_t> lines_;
  int64_t blank_rows_ = 0;     // Those that could be meant as rows with nothing in them.
  std::string long_row_note_;  // On the first row of several lines.
  bool gave_long_row_note_ = false;
};

}  // namespace paddle_mini
