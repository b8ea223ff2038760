#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "data/io/byte_stream.h"
#include "data/table.h"

namespace paddle_mini {

// Whether a name ends in one of them, in any case and before a suffix such as .gz.
inline bool HasExtension(std::string_view path,
                         std::initializer_list<std::string_view> extensions) {
  path = WithoutCompressionSuffix(path);
  const auto ends_in = [&](std::string_view end) {
    return path.size() >= end.size() && SameName(path.substr(path.size() - end.size()), end);
  };
  return std::ranges::any_of(extensions, ends_in);
}

}  // namespace paddle_mini
