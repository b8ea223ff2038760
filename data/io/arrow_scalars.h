#pragma once

#include <optional>
#include <string_view>

#include "data/column.h"
#include "data/io/arrow_chunk.h"

namespace paddle_mini {

// A column of numbers, times or text, given its Arrow format string. Nothing for any other type.
// No chunk is empty, and an int can count their rows.
std::optional<Column> ImportArrowScalars(std::string_view format, ArrowChunks chunks);

}  // namespace paddle_mini
