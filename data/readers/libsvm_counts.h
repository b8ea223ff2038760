#pragma once

#include "data/table.h"

namespace paddle_mini {

// The first line of the Extreme Classification Repository's files, such as `4880 1836 159`. It
// counts the rows, the features and the labels.
class LibsvmCounts {
 public:
  // Nothing if the line is not one. `where` is its place, as it starts a message.
  static std::optional<LibsvmCounts> Of(std::string_view fields, std::string where = "");

  // Fails unless the file's next piece agrees with it.
  void Check(const Table& piece, bool is_last);

 private:
  // Features and labels may each be numbered from 0 or from 1.
  struct Numbering {
    int64_t count = 0;
    bool has_zero = false;
    int64_t highest = -1;

    // False if the numbers so far are too many.
    bool Add(int64_t number);
  };

  std::string where_;
  int64_t num_rows_ = 0;
  int64_t rows_seen_ = 0;
  Numbering features_;
  Numbering labels_;
};

}  // namespace paddle_mini
