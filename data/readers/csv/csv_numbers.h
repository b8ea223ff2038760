#pragma once

#include <set>

#include "data/reader.h"

namespace paddle_mini {

// Whether it is a number, with either decimal mark.
bool IsNumber(std::string_view cell);

// What the pieces of one file so far have shown of its numbers.
class DecimalMarks {
 public:
  // Rewrites the columns of numbers with decimal points, if the config says that they have commas
  // or, in a file of semicolons, they do. Fails where a mark may just as well group thousands.
  void UsePoints(Table& table, const DataConfig& config, std::string_view separator);

 private:
  std::optional<std::vector<int>> columns_;  // Those of numbers.
  std::set<char> certain_;                   // The marks that cannot have grouped thousands.
};

}  // namespace paddle_mini
