#pragma once

#include "data/reader.h"

namespace paddle_mini {

// Reads a file or a pipe as one text on each line, unless its first line shows it to be a table.
std::unique_ptr<TableReader> OpenLinesOrTable(ReadCall call);

}  // namespace paddle_mini
