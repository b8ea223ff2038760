#pragma once

#include <cmath>
#include <limits>

#include "paddle_mini/base/text.h"

namespace paddle_mini {

// Nothing unless `text` is a number that a float can hold. It goes through a double so that one
// too small for a float reads as 0.
inline std::optional<float> ParseFiniteFloat(std::string_view text) {
  const double value = Parse<double>(text).value_or(NAN);
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) return std::nullopt;
  return static_cast<float>(value);
}

}  // namespace paddle_mini
