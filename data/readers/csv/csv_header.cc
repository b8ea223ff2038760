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

// As "category" is above labels, each of which comes again and again.
bool IsStrangerAboveRepeats(const TextColumn& column, int top) {
  std::unordered_set<std::string_view> below;
  for (int row = top + 1; row < column.size(); ++row) below.insert(column[row]);
  return !below.contains(column[top]) && 2 * std::ssize(below) < column.size() - top;
}

bool HasNumber(const Table& table, int row) {
  return AnyColumn(table, [&](const TextColumn& column) { return IsNumber(column[row]); });
}

enum class Header { kNo, kLikely, kYes };

Header IsHeader(const Table& table, int row, const ReadCall& call) {
  if (AnyColumn(table, [&](const TextColumn& column) { return IsWordAboveNumbers(column, row); }) ||
      AnyColumn(table, [&](const TextColumn& column) { return IsExpectedName(column[row], call); }))
    return Header::kYes;
  // This is only a guess, which a small file to predict for would often lose a row to.
  const bool likely = call.known_columns.empty() && !HasNumber(table, row) &&
                      AnyColumn(table, [&](const TextColumn& column) {
                        return IsStrangerAboveRepeats(column, row);
                      });
  return likely ? Header::kLikely : Header::kNo;
}

void RequireDistinctNames(const Table& table, int row) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : table.names) {
    if (!seen.insert(name).second)
      Fail(table.At(row), "two columns are named ", Quote(name), ". Rename one.");
  }
}

void NameByHeader(Table& table, int row) {
  if (row + 1 < table.num_rows && CountFilled(table, row) == 1 && CountFilled(table, row + 1) > 1 &&
      !std::get<TextColumn>(table.columns[0])[row].empty()) {
    Fail(table.At(row), "this row names only one of ", table.columns.size(),
         " columns. If it is a title, give --set=skip_rows=", table.lines[row + 1] - 1,
         "; if it is the header, name the others.");
  }
  for (const Column& column : table.columns) {
    const std::string_view cell = std::get<TextColumn>(column)[row];
    table.names.push_back(cell.empty() ? Cat(table.names.size() + 1) : std::string(cell));
  }
  RequireDistinctNames(table, row);
}

void NameWithoutHeader(Table& table, const ReadCall& call) {
  std::vector<std::string> known = call.known_columns;
  if (known.size() == table.columns.size() + 1) std::erase(known, call.config.label_column());
  if (!known.empty() && known.size() != table.columns.size()) {
    Fail(table.At(0), "the file has no header and ", Count(table.columns.size(), "column"),
         ", so it is not clear which of these they are: ", Join(call.known_columns, ", "),
         ". Add a header, or give --set=separator or --set=skip_rows if it has one.");
  }
  if (!known.empty() && !call.header && (known != call.known_columns || known[0] != "1")) {
    table.notes.Add(
        Cat(table.At(0),
            "this is no header that the model knows, so it is read as data, with the columns ",
            Join(known, ", "), ". If it is a header, use those names."));
  }
  for (size_t i = 0; i < table.columns.size(); ++i)
    table.names.push_back(known.empty() ? Cat(i + 1) : known[i]);
  RequireDistinctNames(table, 0);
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
  NameByHeader(table, first);
  CsvHeading heading{table.names, {}};
  for (const Column& column : table.columns)
    heading.cells.emplace_back(std::get<TextColumn>(column)[first]);
  return heading;
}

Table CsvHeading::Apply(Table table, int first) const {
  table.names = names;
  if (cells.empty()) {
    table.advice = "The file seems to have no header, so its columns go by their places.";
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
