#include "data/table.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "paddle_mini/base/memory.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

void Table::Add(std::string name, Column column) {
  names.push_back(std::move(name));
  columns.push_back(std::move(column));
}

void Table::AddGaps(std::string name) {
  RequireRoom(8.0 * num_rows * static_cast<double>(names.size() + 1),
              path + ": giving every row every column", "Put keys that are data in a list.");
  AddRepeated(std::move(name), "");
}

void Table::AddRepeated(std::string name, std::string_view cell) {
  TextColumn cells;
  for (int row = 0; row < num_rows; ++row) cells.Add(cell);
  Add(std::move(name), std::move(cells));
}

void Table::AddColumnsOf(const Table& other) {
  if (!has_optional_columns || names == other.names) return;
  const std::unordered_set<std::string> own(names.begin(), names.end());
  for (const std::string& name : other.names) {
    if (!own.contains(name)) AddGaps(name);
  }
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

int Table::Find(const std::string& column, std::string_view reader) const {
  if (const std::optional<int> index = IndexOf(column)) return *index;
  Fail(path, ": ", reader, " needs the column ", Quote(column), ", which is not here. ",
       Suggest(column, names), advice.empty() ? "" : " ", advice);
}

const TextColumn& Table::Text(const std::string& column, std::string_view reader) const {
  const auto* text = std::get_if<TextColumn>(&columns[Find(column, reader)]);
  if (text == nullptr)
    Fail(path, ": ", reader, " needs one value per row, but the column ", Quote(column),
         " has many numbers. Name another.");
  return *text;
}

std::string Table::At(int row) const {
  const std::string& file = files.empty() ? path : file_paths[files[row]];
  const int64_t line = LineOf(row);
  return line < 0 ? Cat(file, ": row ", -line, ": ") : Cat(file, ":", line, ": ");
}

std::string Table::PlaceOf(int row) const {
  return Cat(files.empty() ? "" : file_paths[files[row]] + ":", std::abs(LineOf(row)));
}

void Table::CopyHeading(const Table& other) {
  path = other.path;
  names = other.names;
  user_named = other.user_named;
  advice = other.advice;
  file_paths = other.file_paths;
  unnamed = other.unnamed;
  query_column = other.query_column;
  has_optional_columns = other.has_optional_columns;
}

Table Table::Take(std::span<const int> rows) const {
  Table taken{.num_rows = static_cast<int>(rows.size())};
  taken.CopyHeading(*this);
  const auto shared = std::make_shared<const std::vector<int>>(rows.begin(), rows.end());
  for (const Column& column : columns) taken.columns.push_back(TakeRows(column, shared));
  std::unordered_map<int, int> renumbered;
  for (const int row : rows) {
    taken.lines.push_back(LineOf(row));
    if (!files.empty()) taken.files.push_back(files[row]);
    if (!queries.empty())
      taken.queries.push_back(
          renumbered.try_emplace(queries[row], renumbered.size()).first->second);
  }
  return taken;
}

void Table::Slice(int begin, int end, Table& out) const {
  out.CopyHeading(*this);
  out.num_rows = end - begin;
  out.columns.resize(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) SliceRows(columns[i], begin, end, out.columns[i]);
  out.lines.clear();
  out.files.clear();
  for (int row = begin; row < end; ++row) {
    out.lines.push_back(LineOf(row));
    if (!files.empty()) out.files.push_back(files[row]);
  }
}

Table Table::SplitOff(int row) {
  std::vector<int> rows(num_rows);
  std::iota(rows.begin(), rows.end(), 0);
  Table rest = Take(std::span(rows).subspan(row)), first = Take(std::span(rows).first(row));
  first.notes = std::move(notes);
  *this = std::move(first);
  return rest;
}

int Table::NumSamples() const { return queries.empty() ? num_rows : std::ranges::max(queries) + 1; }

size_t Table::Bytes() const {
  size_t bytes = lines.size() * sizeof(int64_t) + (queries.size() + files.size()) * sizeof(int);
  for (const Column& column : columns) bytes += BytesOf(column);
  return bytes;
}

void Table::RequireSameColumns(const Table& other) const {
  bool same = names.size() == other.names.size() && queries.empty() == other.queries.empty();
  for (size_t i = 0; same && i < names.size(); ++i) {
    const std::optional<int> place = other.IndexOf(names[i]);
    same = place && CanJoin(columns[i], other.columns[*place]);
  }
  if (same) return;
  const auto describe = [](const Table& table) {
    return Join(table.names, ", ") + (table.queries.empty() ? "" : ", in queries");
  };
  Fail(other.At(0), "this file has the columns ", describe(other), ", but ",
       files.empty() ? path : file_paths[files[0]], " has ", describe(*this),
       ". Give all the files the same columns, or leave one out.");
}

void Table::Merge(Table more) {
  if (num_rows == 0) std::swap(*this, more);
  notes.Merge(more.notes);
  if (more.num_rows == 0) return;
  AddColumnsOf(more);
  more.AddColumnsOf(*this);
  RequireSameColumns(more);
  if (more.num_rows > std::numeric_limits<int>::max() - num_rows)
    Fail(path, ": up to 2^31 rows can be in memory at once. Set a smaller shuffle_buffer.");
  for (size_t i = 0; i < names.size(); ++i)
    AppendColumn(more.columns[more.Find(names[i], "")], path, columns[i]);
  for (auto row = static_cast<int>(lines.size()); row < num_rows; ++row) lines.push_back(-row - 1);
  for (int row = 0; row < more.num_rows; ++row) lines.push_back(more.LineOf(row));
  num_rows += more.num_rows;
  if (!queries.empty()) {
    const int earlier = NumSamples();
    for (const int query : more.queries) queries.push_back(earlier + query);
  }
  for (const int file : more.files) files.push_back(static_cast<int>(file_paths.size()) + file);
  file_paths.insert(file_paths.end(), more.file_paths.begin(), more.file_paths.end());
}

void Table::Transfer(Wire& wire) {
  wire(path, num_rows, names, user_named, lines, queries, advice, notes, file_paths, files, unnamed,
       query_column, has_optional_columns);
  columns.resize(names.size());
  for (Column& column : columns) TransferColumn(wire, column);
}

bool SameName(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace paddle_mini
