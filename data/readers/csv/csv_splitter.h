#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace paddle_mini {

// Cuts lines into rows of cells, as RFC 4180 says, and trims each cell. It is not a library because
// Debian and conda-forge have none in common that takes a newline inside quotes.
class CsvSplitter {
 public:
  enum class Result {
    kRow,
    kLooseRow,    // It has a quote that no CSV writer would put there, as in: 5" nail.
    kOpen,        // A quoted cell continues on the next line.
    kStrayQuote,  // Such a cell has a quote in its middle, so it may have swallowed other rows.
  };

  // A separator that is a space stands for any number of them. Without `quoting`, a quote is text.
  CsvSplitter(std::string separator, bool quoting)
      : separator_(std::move(separator)), quoting_(quoting) {}

  Result Add(std::string_view line);

  bool is_open() const { return open_; }

  // Those of the row that the last line ended.
  const std::vector<std::string>& cells() const { return cells_; }

 private:
  bool TakeQuoted(std::string_view& text);

  std::string separator_;
  bool quoting_;
  std::vector<std::string> cells_;
  bool open_ = false;
};

}  // namespace paddle_mini
