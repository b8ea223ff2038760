#include "data/readers/csv/csv_numbers.h"

#include <algorithm>
#include <map>
#include <set>

namespace paddle_mini {
namespace {

std::string WithPoint(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return text;
}

// As 1.234 and 12,500 may, but not 0.125 or 1234,567.
bool MayGroupThousands(std::string_view number) {
  number.remove_prefix(number.starts_with('-') || number.starts_with('+') ? 1 : 0);
  const size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0' &&
         number.find_first_of("eE") == std::string_view::npos;
}

// The odd cell out is left for the encoder to name.
bool MostlyNumbers(const TextColumn& column) {
  int present = 0, numbers = 0;
  for (int row = 0; row < column.size(); ++row) {
    present += IsMissing(column[row]) ? 0 : 1;
    const bool all_digits_and_marks =
        column[row].find_first_not_of("+-0123456789.,") == std::string_view::npos;
    numbers += IsNumber(column[row]) || (all_digits_and_marks && !column[row].empty()) ? 1 : 0;
  }
  return numbers >= 0.9 * present;
}

// A mark is the decimal one if the config says so, or if it alone is somewhere beyond doubt.
void CheckMarks(const Table& table, std::span<const int> columns, const DataConfig& config,
                std::set<char>& certain) {
  std::map<char, std::pair<int, int>> doubtful;  // The column and row of each mark's first.
  for (const int col : columns) {
    const auto& column = std::get<TextColumn>(table.columns[col]);
    for (int row = 0; row < column.size(); ++row) {
      const size_t mark = column[row].find_first_of(".,");
      if (mark == std::string_view::npos || !IsNumber(column[row])) continue;
      if (MayGroupThousands(column[row])) {
        doubtful.try_emplace(column[row][mark], col, row);
      } else {
        certain.insert(column[row][mark]);
      }
    }
  }
  if (!config.decimal_mark().empty()) certain = {config.decimal_mark()[0]};
  for (const auto& [mark, place] : doubtful) {
    if (certain == std::set{mark}) continue;
    const auto [col, row] = place;
    Fail(table.At(row), "the column ", Quote(table.names[col]), " is ",
         Quote(std::get<TextColumn>(table.columns[col])[row]), ", where ", Quote({&mark, 1}),
         " may mark decimals or group thousands. If it marks decimals, give --set=decimal_mark=",
         mark, " and if not, save the numbers without it.");
  }
}

}  // namespace

bool IsNumber(std::string_view cell) { return !IsMissing(cell) && Parse<double>(WithPoint(cell)); }

void DecimalMarks::UsePoints(Table& table, const DataConfig& config, std::string_view separator) {
  if (config.decimal_mark().empty() ? separator != ";" : config.decimal_mark() != ",") return;
  if (!columns_) {
    columns_.emplace();
    for (int col = 0; col < std::ssize(table.columns); ++col) {
      if (MostlyNumbers(std::get<TextColumn>(table.columns[col]))) columns_->push_back(col);
    }
  }
  CheckMarks(table, *columns_, config, certain_);
  for (const int col : *columns_) {
    const auto& column = std::get<TextColumn>(table.columns[col]);
    TextColumn pointed;
    for (int row = 0; row < column.size(); ++row)
      pointed.Add(IsNumber(column[row]) ? WithPoint(column[row]) : column[row]);
    table.columns[col] = std::move(pointed);
  }
}

}  // namespace paddle_mini
