#include "data/table.h"

#include <algorithm>
#include <unordered_map>

namespace paddle_mini {
namespace {

template <class T>
void AppendDense(const std::vector<T>& from, size_t width, std::span<const int> rows,
                 std::vector<T>& to) {
  for (const int row : rows)
    to.insert(to.end(), from.begin() + row * width, from.begin() + (row + 1) * width);
}

Column TakeRows(const Column& column, std::span<const int> rows) {
  if (const auto* text = std::get_if<TextColumn>(&column)) {
    TextColumn taken(text->separator());
    for (const int row : rows) taken.Add((*text)[row]);
    return taken;
  }
  if (const auto* bytes = std::get_if<ByteColumn>(&column)) {
    ByteColumn taken{bytes->width, {}};
    AppendDense(bytes->values, bytes->width, rows, taken.values);
    return taken;
  }
  const Rows& numbers = std::get<Rows>(column);
  Rows taken{.form = numbers.form, .width = numbers.width};
  AppendRows(numbers, rows, taken);
  return taken;
}

}  // namespace

void Table::Add(std::string name, Column column) {
  names.push_back(std::move(name));
  columns.push_back(std::move(column));
}

std::optional<int> Table::IndexOf(const std::string& column) const {
  // Columns are mostly asked for in order. Starting at the last one keeps a wide table linear.
  thread_local size_t last = 0;
  for (size_t step = 0; step < names.size(); ++step) {
    const size_t index = (last + step) % names.size();
    if (names[index] == column) return static_cast<int>(last = index);
  }
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return SameName(name, column); });
  if (found != names.end()) return static_cast<int>(found - names.begin());
  const int place = Parse<int>(column).value_or(0);
  return user_named && place >= 1 && place <= static_cast<int>(names.size())
             ? std::optional(place - 1)
             : std::nullopt;
}

int Table::Find(const std::string& column, const std::string& reader) const {
  if (const std::optional<int> index = IndexOf(column)) return *index;
  Fail(path, ": ", reader, " needs the column ", Quote(column), ", which is not here. ",
       Suggest(column, names), advice.empty() ? "" : " ", advice);
}

const TextColumn& Table::Text(const std::string& column, const std::string& reader) const {
  const auto* text = std::get_if<TextColumn>(&columns[Find(column, reader)]);
  if (text == nullptr)
    Fail(path, ": ", reader, " needs one cell a row, but the column ", Quote(column),
         " has many numbers. Name another.");
  return *text;
}

std::string Table::At(int row) const {
  return lines.empty() ? Cat(path, ": row ", row + 1, ": ") : Cat(path, ":", lines[row], ": ");
}

Table Table::Take(std::span<const int> rows) const {
  Table taken{.path = path,
              .num_rows = static_cast<int>(rows.size()),
              .names = names,
              .user_named = user_named,
              .advice = advice};
  for (const Column& column : columns) taken.columns.push_back(TakeRows(column, rows));
  std::unordered_map<int, int> renumbered;
  for (const int row : rows) {
    taken.lines.push_back(lines.empty() ? row + 1 : lines[row]);
    if (!queries.empty())
      taken.queries.push_back(
          renumbered.try_emplace(queries[row], renumbered.size()).first->second);
  }
  return taken;
}

bool SameName(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool IsMissing(std::string_view cell) {
  constexpr std::string_view kSpellings[] = {"", "?", "na", "n/a", "#n/a", "nan", "null"};
  return cell.size() <= 4 && std::ranges::any_of(kSpellings, [&](std::string_view spelling) {
           return SameName(cell, spelling);
         });
}

void AppendRows(const Rows& from, std::span<const int> rows, Rows& to) {
  to.count += static_cast<int>(rows.size());
  if (from.form == Form::kDense) return AppendDense(from.values, from.width, rows, to.values);
  if (from.form == Form::kIds) {
    for (const int row : rows) to.ids.push_back(from.ids[row]);
    return;
  }
  if (to.row_starts.empty()) to.row_starts.push_back(0);
  for (const int row : rows) {
    const int begin = from.row_starts[row], end = from.row_starts[row + 1];
    to.ids.insert(to.ids.end(), from.ids.begin() + begin, from.ids.begin() + end);
    if (!from.values.empty())
      to.values.insert(to.values.end(), from.values.begin() + begin, from.values.begin() + end);
    to.row_starts.push_back(static_cast<int>(to.ids.size()));
  }
}

}  // namespace paddle_mini
