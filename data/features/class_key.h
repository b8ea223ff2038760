#pragma once

#include <cmath>
#include <variant>

#include "paddle_mini/base/text.h"

namespace paddle_mini {

// What marks a label in fastText's lines.
constexpr std::string_view kLabelPrefix = "__label__";

// "+1", "1" and "1.0" are one class. Numbers sort by value, and before words.
using ClassKey = std::variant<double, std::string_view>;

inline ClassKey KeyOf(std::string_view label) {
  const std::optional<double> number = Parse<double>(label);
  return number && std::abs(*number) < 0x1p53 ? ClassKey(*number) : ClassKey(label);
}

// The same for all spellings of a class.
inline std::string ClassNameOf(std::string_view label) {
  return std::visit([](auto key) { return Cat(key); }, KeyOf(label));
}

}  // namespace paddle_mini
