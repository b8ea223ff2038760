#include "data/readers/csv/csv_header.h"

#include <algorithm>
#include <unordered_set>

#include "data/readers/csv/csv_numbers.h"

namespace paddle_mini {
namespace {

bool AnyColumn(const Table& table, const auto& holds) {
  return std::ranges::any_of(
      table.columns, [&](const Column& column) { return holds(std::get<TextColumn>(column)); });
}

int CountFilled(const Table& table, int row) {
  return static_cast<int>(std::ranges::count_if(table.columns, [&](const Column& column) {
    return !std::get<TextColumn>(column)[row].empty();
  }));
}

bool IsWordAboveNumbers(const TextColumn& column, int top) {
  if (IsMissing(column[top]) || IsNumber(column[top])) return false;
  int numbers = 0;
  for (int row = top + 1; row < std::min(column.size(), 1000); ++row) {
    if (IsMissing(column[row]) || column[row] == column[top]) continue;
    if (!IsNumber(column[row])) return false;
    ++numbers;
  }
  return numbers > 0 && (top + 1 == column.size() || column[top + 1] != column[top]);
}

// Whether the top cell never recurs while the cells below it do, as with a header above labels.
bool IsUniqueAboveRepeats(const TextColumn& column, int top) {
  std::unordered_set<std::string_view> below;
  for (int row = top + 1; row < column.size(); ++row) below.insert(column[row]);
  return !below.contains(column[top]) && 2 * std::ssize(below) < column.size() - top;
}

bool HasNumber(const Table& table, int row) {
  return AnyColumn(table, [&](const TextColumn& column) { return IsNumber(column[row]); });
}

// pandas gives columns that have no names their numbers from 0, and its index an empty cell.
bool IsPandasNumbering(const Table& table, int row, const ReadCall& call) {
  const auto cell = [&](size_t col) { return std::get<TextColumn>(table.columns[col])[row]; };
  const size_t first = cell(0).empty() ? 1 : 0;
  for (size_t col = first; col < table.columns.size(); ++col) {
    if (cell(col) != Cat(col - first)) return false;
  }
  const std::vector<std::string>& known = call.known_columns;
  if (known.empty()) return first == 1 && table.columns.size() > 2;
  return known.size() > 1 && known[0] == "Unnamed: 0" && known[1] == "0" &&
         table.columns.size() > 1;
}

// Counts the cells that are named as data layers. A label that happens to be comes again below.
int CountLayerNames(const Table& table, int top, const ReadCall& call) {
  int names = 0, recurring = 0;
  for (const Column& any : table.columns) {
    const auto& column = std::get<TextColumn>(any);
    const auto matches = [&](const std::string& name) { return SameName(name, column[top]); };
    if (std::ranges::none_of(call.layer_names, matches)) continue;
    ++names;
    int row = top + 1;
    while (row < column.size() && column[row] != column[top]) ++row;
    recurring += row < column.size() ? 1 : 0;
  }
  return recurring < names ? names : 0;
}

enum class Header { kNo, kLikely, kYes };

Header IsHeader(const Table& table, int row, const ReadCall& call) {
  // In a list of ids, such as ISBNs, a word may well be above numbers.
  if (table.columns.size() == 1 && !call.lone_column.empty() &&
      !IsExpectedName(std::get<TextColumn>(table.columns[0])[row], call))
    return Header::kNo;
  if (AnyColumn(table, [&](const TextColumn& column) { return IsWordAboveNumbers(column, row); }) ||
      AnyColumn(table, [&](const TextColumn& column) { return IsExpectedName(column[row], call); }))
    return Header::kYes;
  if (IsPandasNumbering(table, row, call))
    return call.known_columns.empty() ? Header::kLikely : Header::kYes;
  if (!call.known_columns.empty() || HasNumber(table, row)) return Header::kNo;
  const int layers = CountLayerNames(table, row, call);
  if (layers > 1) return Header::kYes;
  // This is only a guess, which a small file to predict for would often lose a row to.
  const bool likely = layers == 1 || AnyColumn(table, [&](const TextColumn& column) {
                        return IsUniqueAboveRepeats(column, row);
                      });
  return likely ? Header::kLikely : Header::kNo;
}

void RequireDistinctNames(std::span<const std::string> names, const std::string& where) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second)
      Fail(where, "two columns are named ", Quote(name), ". Rename one.");
  }
}

void RejectLoneName(const Table& table, int row) {
  if (row + 1 < table.num_rows && CountFilled(table, row) == 1 && CountFilled(table, row + 1) > 1 &&
      !std::get<TextColumn>(table.columns[0])[row].empty()) {
    Fail(table.At(row), "this row names only one of ", table.columns.size(),
         " columns. If it is a title, give --set=skip_rows=", table.lines[row + 1] - 1,
         "; if it is the header, name the others.");
  }
}

void NameWithoutHeader(Table& table, const ReadCall& call) {
  if (table.columns.size() == 1 && !call.lone_column.empty())
    return table.names.push_back(call.lone_column);
  std::vector<std::string> known = call.known_columns;
  if (known.size() == table.columns.size() + 1) std::erase(known, call.config.label_column());
  if (!known.empty() && known.size() != table.columns.size()) {
    Fail(table.At(0), "the file has no header and ", Count(table.columns.size(), "column"),
         ", so it is not clear which of these they are: ", Join(call.known_columns, ", "),
         call.header ? ". The model was trained with header=false. If this file has a header, give "
                       "--set=header=true."
         : call.lone_column.empty()
             ? ". Add a header, or give --set=separator or --set=skip_rows if it has one."
             : ". Add a header or, in a list of ids, put quotes around those that have commas.");
  }
  if (!known.empty() && !call.header && (known != call.known_columns || known[0] != "1")) {
    table.notes.Add(Cat(
        table.At(0),
        "this row is not a header that the model knows, so it is read as data, with the columns ",
        Join(known, ", "), ". If it is a header, use those names."));
  }
  for (size_t i = 0; i < table.columns.size(); ++i)
    table.names.push_back(known.empty() ? Cat(i + 1) : known[i]);
  RequireDistinctNames(table.names, table.At(0));
}

}  // namespace

bool IsExpectedName(std::string_view cell, const ReadCall& call) {
  const auto matches = [&](const std::string& name) { return SameName(name, cell); };
  return !IsNumber(cell) && (std::ranges::any_of(call.known_columns, matches) ||
                             std::ranges::any_of(call.wanted_columns, matches));
}

bool IsClearHeader(const Table& table, int row, const ReadCall& call) {
  return call.header.value_or(true) && !HasNumber(table, row) &&
         IsHeader(table, row, call) != Header::kNo;
}

int CountPaddedTitleRows(const Table& table, const ReadCall& call) {
  constexpr int kMostTitleRows = 20;
  int fullest = 0, row = 0;
  for (int i = 0; i < std::min(table.num_rows, kMostTitleRows + 1); ++i)
    fullest = std::max(fullest, CountFilled(table, i));
  while (fullest > 1 && 2 * CountFilled(table, row) <= fullest) ++row;
  return row > 0 && IsClearHeader(table, row, call) ? row : 0;
}

CsvHeading HeadingOf(std::vector<std::string> cells, const std::string& where,
                     const ReadCall& call) {
  CsvHeading heading{cells, std::move(cells)};
  const std::unordered_set<std::string_view> named(heading.cells.begin(), heading.cells.end());
  for (size_t col = 0; col < heading.names.size(); ++col) {
    if (!heading.names[col].empty()) continue;
    const std::string place = Cat(col + 1), as_in_pandas = Cat("Unnamed: ", col);
    // Its place may have been taken in the training file, by a label that this file lacks.
    const bool is_taken =
        named.contains(place) ||
        (!named.contains(as_in_pandas) && std::ranges::count(call.known_columns, as_in_pandas) > 0);
    heading.unnamed.push_back(heading.names[col] = is_taken ? as_in_pandas : place);
  }
  RequireDistinctNames(heading.names, where);
  return heading;
}

CsvHeading ReadHeading(Table& table, int first, const ReadCall& call) {
  const Header header =
      call.header ? (*call.header ? Header::kYes : Header::kNo) : IsHeader(table, first, call);
  if (header == Header::kNo) {
    NameWithoutHeader(table, call);
    return {table.names, {}};
  }
  if (header == Header::kLikely) {
    table.notes.Add(table.At(first) +
                    "took this row as the header. If it is data, give --set=header=false.");
  }
  RejectLoneName(table, first);
  std::vector<std::string> cells;
  for (const Column& column : table.columns)
    cells.emplace_back(std::get<TextColumn>(column)[first]);
  return HeadingOf(std::move(cells), table.At(first), call);
}

Table CsvHeading::Apply(Table table, int first) const {
  table.names = names;
  table.unnamed = unnamed;
  if (cells.empty()) {
    table.advice = "The file seems to have no header, so its columns are identified by position.";
    return table;
  }
  std::vector<int> rows;
  for (int row = first; row < table.num_rows; ++row) {
    const auto cell = [&](const Column& column) { return std::get<TextColumn>(column)[row]; };
    if (!std::ranges::equal(table.columns, cells, {}, cell)) rows.push_back(row);
  }
  // Files that were joined end to end have a header each.
  table.notes.AddCount(table.path + ": skipped ", table.num_rows - first - std::ssize(rows),
                       "repeat", " of the header.");
  if (std::ssize(rows) == table.num_rows - first) {
    for (Column& column : table.columns) std::get<TextColumn>(column).RemoveFirst(first);
    table.lines.erase(table.lines.begin(), table.lines.begin() + first);
    table.num_rows -= first;
    return table;
  }
  Table body = table.Take(rows);
  body.notes = std::move(table.notes);
  return body;
}

}  // namespace paddle_mini
