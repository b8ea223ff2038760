#pragma once

#include <string>
#include <vector>

namespace paddle_mini {

// The columns that were a DataFrame's index, by what pandas wrote in an ArrowSchema's `metadata`.
// That may be null.
std::vector<std::string> PandasIndexColumns(const char* metadata);

}  // namespace paddle_mini
