#include "data/readers/csv/csv_splitter.h"

#include <algorithm>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

std::string_view PastSpaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

CsvSplitter::Result CsvSplitter::Add(std::string_view line) {
  Result result = Result::kRow;
  if (!open_) cells_.clear();
  for (;; line.remove_prefix(separator_.size())) {
    if (open_) {
      if (!TakeQuoted(line)) return Result::kStrayQuote;
    } else {
      const std::string_view start = PastSpaces(line);
      cells_.emplace_back();
      const bool quoted = quoting_ && start.starts_with('"');
      line = start.substr(quoted ? 1 : 0);
      // A cell that only starts with a quotation is plain text.
      if (!quoted || !TakeQuoted(line)) {
        const std::string_view cell = start.substr(
            0, separator_.size() == 1 ? start.find(separator_[0]) : start.find(separator_));
        cells_.back() = Trim(cell);
        line = start.substr(cell.size());
        if (quoting_ && cell.find('"') != std::string_view::npos) result = Result::kLooseRow;
      }
    }
    if (PastSpaces(line).empty()) return open_ ? Result::kOpen : result;
  }
}

// Moves text to the last cell, up to its closing quote. False if that is not at the end of a cell.
bool CsvSplitter::TakeQuoted(std::string_view& text) {
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
    cells_.back() += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (!text.starts_with('"')) {
      open_ = false;
      if (separator_[0] != ' ') text = PastSpaces(text);
      return text.empty() || text.starts_with(separator_);
    }
    cells_.back() += '"';
    text.remove_prefix(1);
  }
  (cells_.back() += text) += '\n';
  text = {};
  return open_ = true;
}

}  // namespace paddle_mini
