#include "data/table.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "paddle_mini/distributed/wire.h"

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

template <class T>
void AppendAll(const std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

void MergeColumn(const Column& from, const std::string& path, Column& to) {
  if (auto* text = std::get_if<TextColumn>(&to)) return text->AddAll(std::get<TextColumn>(from));
  if (auto* bytes = std::get_if<ByteColumn>(&to))
    return AppendAll(std::get<ByteColumn>(from).values, bytes->values);
  AppendAllRows(std::get<Rows>(from), path, std::get<Rows>(to));
}

bool HaveSameShape(const Column& a, const Column& b) {
  if (a.index() != b.index()) return false;
  if (const auto* bytes = std::get_if<ByteColumn>(&a))
    return bytes->width == std::get<ByteColumn>(b).width;
  const Rows *rows = std::get_if<Rows>(&a), *others = std::get_if<Rows>(&b);
  return rows == nullptr || (rows->form == others->form &&
                             (rows->form != Form::kDense || rows->width == others->width));
}

}  // namespace

void TextColumn::AddAll(const TextColumn& more) {
  const size_t first = ends_.size();
  AppendAll(more.ends_, ends_);
  for (size_t& end : std::span(ends_).subspan(first)) end += text_.size();
  text_ += more.text_;
}

void TextColumn::RemoveFirst(int rows) {
  if (rows == 0) return;
  const size_t bytes = ends_[rows - 1];
  text_.erase(0, bytes);
  ends_.erase(ends_.begin(), ends_.begin() + rows);
  for (size_t& end : ends_) end -= bytes;
}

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
  const std::string& file = files.empty() ? path : file_paths[files[row]];
  return lines.empty() ? Cat(file, ": row ", row + 1, ": ") : Cat(file, ":", lines[row], ": ");
}

Table Table::Take(std::span<const int> rows) const {
  Table taken{.path = path,
              .num_rows = static_cast<int>(rows.size()),
              .names = names,
              .user_named = user_named,
              .advice = advice,
              .file_paths = file_paths};
  for (const Column& column : columns) taken.columns.push_back(TakeRows(column, rows));
  std::unordered_map<int, int> renumbered;
  for (const int row : rows) {
    taken.lines.push_back(lines.empty() ? row + 1 : lines[row]);
    if (!files.empty()) taken.files.push_back(files[row]);
    if (!queries.empty())
      taken.queries.push_back(
          renumbered.try_emplace(queries[row], renumbered.size()).first->second);
  }
  return taken;
}

int Table::NumSamples() const { return queries.empty() ? num_rows : std::ranges::max(queries) + 1; }

size_t Table::Bytes() const {
  size_t bytes = lines.size() * sizeof(int64_t) + (queries.size() + files.size()) * sizeof(int);
  for (const Column& column : columns) {
    const auto* text = std::get_if<TextColumn>(&column);
    const auto* rows = std::get_if<Rows>(&column);
    bytes += text   ? text->bytes()
             : rows ? BytesOf(*rows)
                    : std::get<ByteColumn>(column).values.size();
  }
  return bytes;
}

void Table::RequireSameColumns(const Table& other) const {
  bool same = names.size() == other.names.size() && queries.empty() == other.queries.empty();
  for (size_t i = 0; same && i < names.size(); ++i) {
    const std::optional<int> place = other.IndexOf(names[i]);
    same = place && HaveSameShape(columns[i], other.columns[*place]);
  }
  if (same) return;
  const auto describe = [](const Table& table) {
    return Join(table.names, ", ") + (table.queries.empty() ? "" : ", in queries");
  };
  Fail(other.At(0), "this file has the columns ", describe(other), ", but ",
       files.empty() ? path : file_paths[files[0]], " has ", describe(*this),
       ". Give all the files the same, or leave one out.");
}

void Table::Merge(Table more) {
  if (num_rows == 0) std::swap(*this, more);
  notes.Merge(more.notes);
  if (more.num_rows == 0) return;
  RequireSameColumns(more);
  if (more.num_rows > std::numeric_limits<int>::max() - num_rows)
    Fail(path, ": up to 2^31 rows can be held at once. Set a smaller shuffle_buffer.");
  for (size_t i = 0; i < names.size(); ++i)
    MergeColumn(more.columns[more.Find(names[i], "")], path, columns[i]);
  num_rows += more.num_rows;
  lines.insert(lines.end(), more.lines.begin(), more.lines.end());
  if (!queries.empty()) {
    const int earlier = NumSamples();
    for (const int query : more.queries) queries.push_back(earlier + query);
  }
  for (const int file : more.files) files.push_back(static_cast<int>(file_paths.size()) + file);
  file_paths.insert(file_paths.end(), more.file_paths.begin(), more.file_paths.end());
}

void Table::Transfer(Wire& wire) {
  wire(path, num_rows, names, user_named, lines, queries, advice, notes, file_paths, files);
  columns.resize(names.size());
  for (Column& column : columns) {
    size_t kind = column.index();
    wire(kind);
    if (kind != column.index()) column = kind == 1 ? Column(ByteColumn()) : Column(Rows());
    if (auto* text = std::get_if<TextColumn>(&column)) wire(*text);
    if (auto* bytes = std::get_if<ByteColumn>(&column)) wire(bytes->width, bytes->values);
    if (auto* rows = std::get_if<Rows>(&column))
      wire(rows->form, rows->width, rows->count, rows->values, rows->ids, rows->row_starts);
  }
}

size_t BytesOf(const Rows& rows) {
  return (rows.values.size() + rows.ids.size() + rows.row_starts.size()) * sizeof(int);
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
  // Shuffled rows come from main memory, and so do their offsets.
  constexpr size_t kRowsAhead = 8;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kRowsAhead < rows.size()) {
      __builtin_prefetch(&from.row_starts[rows[i + 2 * kRowsAhead]]);
      const int ahead = from.row_starts[rows[i + kRowsAhead]];
      __builtin_prefetch(from.ids.data() + ahead);
      if (!from.values.empty()) __builtin_prefetch(from.values.data() + ahead);
    }
    const int begin = from.row_starts[rows[i]], end = from.row_starts[rows[i] + 1];
    to.ids.insert(to.ids.end(), from.ids.begin() + begin, from.ids.begin() + end);
    if (!from.values.empty())
      to.values.insert(to.values.end(), from.values.begin() + begin, from.values.begin() + end);
    to.row_starts.push_back(static_cast<int>(to.ids.size()));
  }
}

void RequireFewEnoughValues(size_t count, const std::string& path) {
  if (count >= std::numeric_limits<int>::max())
    Fail(path, ": up to 2^31 values can be held at once. Set a shuffle_buffer, or a smaller one.");
}

void AppendAllRows(const Rows& from, const std::string& path, Rows& to) {
  RequireFewEnoughValues(to.ids.size() + from.ids.size(), path);
  if (from.form == Form::kSparse) {
    if (to.row_starts.empty()) to.row_starts.push_back(0);
    for (size_t row = 1; row < from.row_starts.size(); ++row)
      to.row_starts.push_back(static_cast<int>(to.ids.size()) + from.row_starts[row]);
  }
  to.count += from.count;
  to.width = std::max(to.width, from.width);
  AppendAll(from.ids, to.ids);
  AppendAll(from.values, to.values);
}

}  // namespace paddle_mini
