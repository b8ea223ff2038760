#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>

#include "data/table.h"

namespace paddle_mini {

// Whether a name ends in one of them, in any case and before a suffix such as .gz.
inline bool HasExtension(std::string_view path,
                         std::initializer_list<std::string_view> extensions) {
  const auto ends_in = [&](std::string_view end) {
    return path.size() >= end.size() && SameName(path.substr(path.size() - end.size()), end);
  };
  if (std::ranges::any_of(std::array{".gz", ".zst", ".bz2", ".xz", ".zip"}, ends_in))
    path = path.substr(0, path.rfind('.'));
  return std::ranges::any_of(extensions, ends_in);
}

}  // namespace paddle_mini
