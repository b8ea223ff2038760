#include "data/typed_columns.h"

#include <limits>

#include "data/features/vocabulary.h"
#include "data/io/cell_text.h"
#include "data/io/side_files.h"
#include "data/io/times.h"

namespace paddle_mini {
namespace {

template <class T>
MaybeBorrowed<T> Borrow(const T& column) {
  return {std::shared_ptr<void>(), &column};
}

void RequireCells(const ColumnRef& ref) {
  if (!IsMatrix(ref.column())) return;
  Fail(ref.table.path, ": ", ref.reader, " needs one value per row, but the column ",
       Quote(ref.name), " has many numbers. Name another.");
}

// Each distinct number is converted to text once.
NameColumn NamesOfNumbers(const Column& column) {
  const auto& numbers = std::get<NumberColumn>(column);
  NameColumn names;
  Vocabulary seen;
  std::string room;
  names.codes.resize(numbers.count);
  for (int row = 0; row < numbers.count; ++row) {
    const double value = numbers(row);
    names.codes[row] = seen.Add({reinterpret_cast<const char*>(&value), sizeof value});
    if (seen.size() > names.names->size()) names.names->Add(SpellCell(column, row, room));
  }
  return names;
}

// NaN for a missing value, and nothing for a cell that is neither that nor a value of this type.
std::optional<double> ReadValue(std::string_view cell, const ColumnSchema& type) {
  cell = Trim(cell);
  const bool is_time = type.type() == ColumnSchema::TIME;
  std::optional<double> value = is_time ? ParseTime(cell, type.day_first()) : ParseNumber(cell);
  if (!value || std::isnan(*value)) {
    if (IsMissing(cell) || cell == type.gap_word() || (is_time && IsZeroDate(cell))) return NAN;
    const std::optional<Quantity> quantity = is_time ? std::nullopt : ParseQuantity(cell);
    if (quantity && (quantity->unit.empty() || quantity->unit == type.unit()))
      value = quantity->value;
  }
  return value && std::abs(*value) <= std::numeric_limits<float>::max() ? value : std::nullopt;
}

// False unless the cell is missing, or has as many values as there is room for.
bool ReadVector(std::string_view cell, std::vector<std::string>& items, std::span<double> out) {
  if (IsMissing(cell)) return true;
  if (!ParseList(cell, items)) {
    const std::vector<std::string_view> parts = Split(cell, ',');
    items.assign(parts.begin(), parts.end());
  }
  if (items.size() != out.size()) return items.empty();
  for (size_t i = 0; i < out.size(); ++i) {
    const std::optional<double> value = ReadValue(items[i], ColumnSchema::default_instance());
    if (!value) return false;
    out[i] = *value;
  }
  return true;
}

}  // namespace

MaybeBorrowed<TextColumn> ColumnRef::Text() const {
  RequireCells(*this);
  const auto* text = std::get_if<TextColumn>(&column());
  return text ? Borrow(*text) : std::make_shared<TextColumn>(SpellColumn(column()));
}

MaybeBorrowed<NameColumn> ColumnRef::Names(bool as_lists, char separator,
                                           bool reads_brackets) const {
  RequireCells(*this);
  if (const auto* names = std::get_if<NameColumn>(&column());
      names && names->has_lists() == as_lists)
    return Borrow(*names);
  if (!as_lists && std::holds_alternative<NumberColumn>(column()))
    return std::make_shared<NameColumn>(NamesOfNumbers(column()));

  const MaybeBorrowed<TextColumn> text = Text();
  const auto names = std::make_shared<NameColumn>();
  Vocabulary seen;
  const auto add = [&](std::string_view name) {
    names->codes.push_back(seen.Add(name));
    if (seen.size() > names->names->size()) names->names->Add(name);
  };
  names->codes.reserve(text->size());
  if (as_lists) names->starts = {0};
  std::vector<std::string> items;
  for (int row = 0; row < text->size(); ++row) {
    const std::string_view cell = (*text)[row];
    if (as_lists && reads_brackets && ParseList(cell, items)) {
      for (const std::string& item : items) add(item);
    } else if (as_lists && separator != '\0') {
      for (const std::string_view item : Split(cell, separator)) add(item);
    } else if (!as_lists || !IsMissing(cell)) {
      add(cell);
    }
    if (!as_lists) continue;
    RequireFewEnoughValues(names->codes.size(), table.path);
    names->starts.push_back(static_cast<int>(names->codes.size()));
  }
  return names;
}

NumberColumn ColumnRef::Numbers(const ColumnSchema& type, int width,
                                std::string_view advice) const {
  const Column& cells = column();
  const bool is_time = type.type() == ColumnSchema::TIME;
  NumberColumn own{.count = table.num_rows, .width = -1};
  if (const auto* numbers = std::get_if<NumberColumn>(&cells)) {
    own = *numbers;
  } else if (const auto* bytes = std::get_if<ByteColumn>(&cells)) {
    own = {bytes->values.data(), NumberColumn::Storage::kByte, own.count, bytes->width,
           bytes->width};
  } else if (const auto* rows = std::get_if<Rows>(&cells); rows && rows->form == Form::kDense) {
    own = {rows->values.data(), NumberColumn::Storage::kFloat, own.count, rows->width, rows->width};
  }
  if (own.width >= 0 && std::max(own.width, 1) == std::max(width, 1) && own.is_time == is_time)
    return own;
  if (own.width > 0 && width > 0) {
    Fail(table.path, ": its rows have ", Count(own.width, "value"), " in ", Quote(name), ", but ",
         reader, " takes size ", width, ". Check that it is the right file.");
  }
  RequireCells(*this);

  const size_t step = std::max(width, 1);
  RequireFewEnoughValues(step * table.num_rows, table.path);
  std::vector<double> values(step * table.num_rows, NAN);
  std::vector<std::string> items;
  std::string room;
  for (int row = 0; row < table.num_rows; ++row) {
    const std::string_view cell = SpellCell(cells, row, room);
    const std::optional<double> value = step == 1 ? ReadValue(cell, type) : std::nullopt;
    values[row * step] = value.value_or(NAN);
    if (value ||
        (width > 0 && ReadVector(cell, items, std::span(values).subspan(row * step, step))))
      continue;
    if (is_time)
      Reject(row, "a time, such as 2024-01-31 or 2024-01-31T18:30:00Z",
             "Fix it, or leave it empty.");
    Reject(row,
           step > 1          ? Count(step, "finite number")
           : type.has_unit() ? "a number in " + Quote(type.unit())
                             : "a finite number",
           advice);
  }
  own = NumberColumn::Of(std::move(values), width);
  own.is_time = is_time;
  return own;
}

void ColumnRef::Reject(int row, std::string_view needs, std::string_view advice) const {
  std::string room;
  const bool has_cells =
      !std::holds_alternative<Rows>(column()) && !std::holds_alternative<ByteColumn>(column());
  const std::string_view cell = has_cells ? SpellCell(column(), row, room) : "many numbers";
  Fail(table.At(row), "the column ", Quote(name), " is ", cell.empty() ? "missing" : Quote(cell),
       ", but ", reader, " needs ", needs, ". ", advice);
}

std::string KeyOfName(std::string_view name, const ColumnSchema& type) {
  return type.by_value() ? NameByValue(name) : std::string(name);
}

bool SpansFiles(const std::string& query_column) {
  return !query_column.empty() && query_column != kQueryFileColumn;
}

void GroupRows(const std::string& column, Table& table) {
  const ColumnRef ref{table, column, "grouping rows into queries"};
  const MaybeBorrowed<NameColumn> names = ref.Names();
  const bool by_file = !table.files.empty() && !SpansFiles(column);
  Vocabulary queries;
  table.queries.resize(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row) {
    const int code = names->codes[row];
    if (row > 0 && code == names->codes[row - 1] && !by_file) {
      table.queries[row] = table.queries[row - 1];
      continue;
    }
    if (Trim(names->name(code)).empty())
      ref.Reject(row, "its query", "Fill it in, or remove the row.");
    table.queries[row] = queries.Add(
        Cat(by_file ? table.file_paths[table.files[row]] : "", '\0', IdByValue(names->name(code))));
  }
  table.query_column = column;
}

}  // namespace paddle_mini
