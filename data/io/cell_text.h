#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Parsing and printing numbers and lists. times.h has the same for times.

namespace paddle_mini {

constexpr double kExactWholeNumbers = 0x1p53;  // A double holds every whole number below this.

// A plain number, or true or false as 1 or 0. NaN and infinity parse.
std::optional<double> ParseNumber(std::string_view cell);

// The fewest digits that read back as the same number, with no exponent.
std::string SpellNumber(double number);
std::string SpellNumber(float number);

// One canonical form for all ways of writing a number, such as 3, 3.0 and +3. Other names are as
// they were.
std::string NameByValue(std::string_view name);

// The same for whole numbers alone, so 3.0 is 3, but the codes 007 and 1.10 stay as they are.
std::string IdByValue(std::string_view name);

// As in the postcode 02134.
bool HasLeadingZero(std::string_view cell);

// A number as people write it: $1,250.50, 12% or 3 kg.
struct Quantity {
  double value;      // NaN if its commas or spaces may mean more than one thing, as in 1,234.
  std::string unit;  // Empty if it has none.
};
std::optional<Quantity> ParseQuantity(std::string_view cell);

// Reads a list as JSON, Python, NumPy, R or PostgreSQL writes it. False if the cell is no list.
bool ParseList(std::string_view cell, std::vector<std::string>& items);
std::string SpellList(std::span<const std::string> items);

}  // namespace paddle_mini
