#pragma once

#include "data/reader.h"

namespace paddle_mini {

struct CsvLayout {
  std::string separator;
  bool quoting;
  size_t width;  // How many cells most rows have.
};

// Works it out from a file's first lines, unless the config gives the separator.
CsvLayout ChooseLayout(std::span<const std::string> lines, const ReadCall& call);

}  // namespace paddle_mini
