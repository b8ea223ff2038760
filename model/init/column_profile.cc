#include "model/init/column_profile.h"

#include <algorithm>

#include "data/features/encoders/scaling.h"
#include "data/io/cell_text.h"

namespace paddle_mini {
namespace {

// Scripts that are written without spaces have a word in every few characters.
int64_t WordsIn(std::string_view cell) {
  const auto starts_wide_letter = [](unsigned char byte) { return byte >= 0xe3; };
  return 1 + std::ranges::count(cell, ' ') + std::ranges::count_if(cell, starts_wide_letter) / 2;
}

void CountItems(std::string_view cell, char separator, ColumnProfile& profile) {
  std::vector<std::string> items;
  if (ParseList(cell, items)) {
    ++profile.lists;
  } else {
    for (const std::string_view item : Split(cell, separator)) items.emplace_back(Trim(item));
  }
  std::erase(items, "");
  for (const std::string& item : items) profile.items.Add(item);
  profile.num_items += std::ssize(items);
}

}  // namespace

ColumnProfile ColumnProfile::Of(const Table& table, const std::string& name,
                                std::string_view reader, bool is_label) {
  const Column& column = table.columns[table.Find(name, reader)];
  if (!HasCells(column)) table.Text(name, reader);  // Throws the error that explains why.
  const auto* text = std::get_if<TextColumn>(&column);
  const char separator = text && text->separator() != '\0' ? text->separator() : ',';
  ColumnProfile profile;
  Moments moments;
  std::string room;
  for (int row = 0; row < table.num_rows; ++row) {
    const std::string_view cell = Trim(SpellCell(column, row, room));
    if (IsMissing(cell)) {
      ++profile.gaps;
      // Among words, a label such as "None" is a class.
      if (is_label && !cell.empty()) profile.items.Add(cell);
      continue;
    }
    ++profile.cells;
    profile.words += WordsIn(cell);
    std::optional<double> number = ParseNumber(cell);
    profile.values.Add(number ? NameByValue(cell) : cell);
    if (const std::optional<Quantity> quantity = number ? std::nullopt : ParseQuantity(cell)) {
      number = quantity->value;
      ++profile.quantities;
    }
    if (is_label) CountItems(cell, separator, profile);
    if (!number || !std::isfinite(*number)) continue;
    ++profile.numbers;
    profile.fractions += *number == std::floor(*number) ? 0 : 1;
    moments.Add(*number);
  }
  if (profile.numbers == 0) return profile;
  profile.lowest = moments.lowest();
  profile.highest = moments.highest();
  profile.farthest = moments.Fit("standard", 0).scale *
                     std::max(profile.highest - moments.mean(), moments.mean() - profile.lowest);
  return profile;
}

bool ColumnProfile::IsUnique() const {
  return cells >= 20 && values.size() >= 0.95 * static_cast<double>(cells);
}

bool ColumnProfile::IsFreeText() const {
  const bool seldom_repeats = values.size() >= 0.3 * static_cast<double>(cells);
  return values.size() >= 20 && words >= (seldom_repeats ? 2 : 8) * cells;
}

bool ColumnProfile::IsScaleWithWords(int64_t gap_words) const {
  const int64_t stray_units = 2 * quantities < numbers ? quantities : 0;
  return numbers - stray_units + gap_words < cells && fractions == 0 && values.size() <= 12;
}

// In sets, the parts come back in other combinations. In "Paris, France" they seldom do.
bool ColumnProfile::HasSets() const {
  return 2 * lists > cells || (20 * num_items > 21 * cells && items.size() < values.size());
}

// Beyond a few, classes are numbered without holes and are all about as common.
bool ColumnProfile::NumbersNameClasses() const {
  constexpr int kFew = 12;
  const int count = values.size();
  if (fractions > 0 || (count > 2 && cells < int64_t{3} * count)) return false;
  if (count <= kFew) return true;
  int64_t rarest = cells;
  for (int id = 0; id < count; ++id) rarest = std::min(rarest, values.count(id));
  return (lowest == 0 || lowest == 1) && highest - lowest + 1 == count &&
         4 * rarest * count >= cells;
}

}  // namespace paddle_mini
