#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "data/io/cell_text.h"
#include "data/table.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {

// What marks a label in fastText's lines.
constexpr std::string_view kLabelPrefix = "__label__";

// Numbers sort by value, and before words.
struct ClassKey {
  double number;              // Infinity for a word.
  std::string_view spelling;  // Empty if only the number counts.

  bool operator<(const ClassKey& other) const {
    return std::tie(number, spelling) < std::tie(other.number, other.spelling);
  }
};

// By value, "+1", "1", "1.0" and "true" are one class.
inline ClassKey KeyOf(std::string_view label, bool by_value = true) {
  const double number = ParseNumber(label).value_or(NAN);
  if (!(std::abs(number) < kExactWholeNumbers)) return {INFINITY, label};
  return {number, by_value ? std::string_view() : label};
}

// Whether labels are codes, which are compared as strings. They are if any is not a number, or if
// both of 250.1 and 250.10, or of 7 and 007, are among them.
bool AreCodes(const auto& labels, int count) {
  std::set<double> plain, others;
  for (int i = 0; i < count; ++i) {
    const double number = KeyOf(labels(i)).number;
    if (std::isinf(number)) return true;
    const bool may_be_code = number != std::floor(number) || HasLeadingZero(labels(i));
    if (others.contains(number) || (may_be_code && plain.contains(number))) return true;
    (may_be_code ? others : plain).insert(number);
  }
  return false;
}

// Whether the two labels are a word for yes and a word for no, in that order and in any case.
inline bool AreYesAndNo(std::string_view yes, std::string_view no) {
  const auto is_among = [](std::string_view word, std::string_view words) {
    return std::ranges::any_of(Split(words, ' '),
                               [&](std::string_view own) { return SameName(own, word); });
  };
  return is_among(yes, "yes y true t positive pos on") &&
         is_among(no, "no n false f negative neg off");
}

// Equal for all the ways of writing a class.
inline std::string ClassNameOf(std::string_view label) {
  const ClassKey key = KeyOf(label);
  return std::isinf(key.number) ? std::string(label) : Cat(key.number);
}

}  // namespace paddle_mini
