#include "data/column.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "data/io/cell_text.h"
#include "data/io/times.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {
namespace {

using Storage = NumberColumn::Storage;

template <class T>
void AppendDense(const std::vector<T>& from, size_t width, std::span<const int> rows,
                 std::vector<T>& to) {
  for (const int row : rows)
    to.insert(to.end(), from.begin() + row * width, from.begin() + (row + 1) * width);
}

template <class T>
void AppendAll(const std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

size_t SizeOf(Storage storage) {
  return storage == Storage::kByte                                  ? 1
         : storage == Storage::kFloat || storage == Storage::kInt32 ? 4
                                                                    : 8;
}

template <class T>
void AppendValues(const NumberColumn& from, NumberColumn& to) {
  size_t at = to.grown->size();
  to.grown->resize(at + sizeof(T) * from.count * to.stride);
  for (int row = 0; row < from.count; ++row) {
    for (int col = 0; col < to.stride; ++col, at += sizeof(T)) {
      const auto value = static_cast<T>(from(row, col));
      std::memcpy(&(*to.grown)[at], &value, sizeof value);
    }
  }
  to.data = to.grown->data();
  to.count += from.count;
}

// Floats stay floats, so that 0.1 is still printed as 0.1.
void AppendNumbers(const NumberColumn& from, NumberColumn& to) {
  const bool are_floats = from.storage == Storage::kFloat && to.storage == Storage::kFloat;
  const Storage storage = are_floats ? Storage::kFloat : Storage::kDouble;
  const auto append = are_floats ? AppendValues<float> : AppendValues<double>;
  if (to.grown.use_count() != 1 || to.rows || to.storage != storage ||
      to.grown->size() != SizeOf(storage) * to.count * to.stride) {
    NumberColumn own{.storage = storage,
                     .width = to.width,
                     .stride = std::max(to.width, 1),
                     .is_time = to.is_time,
                     .grown = std::make_shared<std::vector<std::byte>>()};
    append(to, own);
    to = std::move(own);
  }
  append(from, to);
}

void AppendNames(const NameColumn& from, const std::string& path, NameColumn& to) {
  RequireFewEnoughValues(to.codes.size() + from.codes.size(), path);
  const int first_name = from.names == to.names ? 0 : to.names->size();
  if (from.names != to.names) {
    if (to.names.use_count() > 1) to.names = std::make_shared<TextColumn>(*to.names);
    to.names->AddAll(*from.names);
  }
  for (size_t row = 1; row < from.starts.size(); ++row)
    to.starts.push_back(static_cast<int>(to.codes.size()) + from.starts[row]);
  for (const int code : from.codes) to.codes.push_back(first_name + code);
  to.is_categorical |= from.is_categorical;
}

bool IsCategorical(const Column& column) {
  const auto* names = std::get_if<NameColumn>(&column);
  return names && names->is_categorical && !names->has_lists();
}

NameColumn AsCategories(const Column& column) {
  NameColumn names{.names = std::make_shared<TextColumn>(SpellColumn(column)),
                   .is_categorical = true};
  names.codes.resize(names.names->size());
  std::iota(names.codes.begin(), names.codes.end(), 0);
  return names;
}

std::string SpellValue(const NumberColumn& numbers, int row, int col) {
  const double value = numbers(row, col);
  if (std::isnan(value)) return "";
  if (numbers.is_time) return SpellTime(value);
  return numbers.storage == Storage::kFloat ? SpellNumber(static_cast<float>(value))
                                            : SpellNumber(value);
}

void TransferNumbers(Wire& wire, NumberColumn& numbers) {
  AppendNumbers({.storage = numbers.storage}, numbers);
  wire(numbers.storage, numbers.count, numbers.width, numbers.stride, numbers.is_time,
       *numbers.grown);
  numbers.data = numbers.grown->data();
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

NumberColumn NumberColumn::Of(std::vector<double> values, int width) {
  const auto held = std::make_shared<const std::vector<double>>(std::move(values));
  return {.data = held->data(),
          .count = static_cast<int>(held->size() / std::max(width, 1)),
          .width = width,
          .stride = std::max(width, 1),
          .owner = held};
}

NumberColumn NumberColumn::Entry(int col) const {
  NumberColumn entry = *this;
  entry.data = static_cast<const std::byte*>(data) + col * SizeOf(storage);
  entry.width = 0;
  return entry;
}

std::vector<int> NameColumn::CountUses() const {
  std::vector<int> uses(names->size());
  for (const int code : codes) ++uses[code];
  return uses;
}

bool HasCells(const Column& column) {
  return !std::holds_alternative<ByteColumn>(column) && !std::holds_alternative<Rows>(column);
}

bool IsMatrix(const Column& column) {
  const auto* numbers = std::get_if<NumberColumn>(&column);
  return numbers ? numbers->width > 0 : !HasCells(column);
}

Column WithEveryDigit(NumberColumn numbers) {
  bool fit = true;
  for (int row = 0; numbers.storage == Storage::kInt64 && row < numbers.count; ++row)
    fit &= !(std::abs(numbers(row)) >= kExactWholeNumbers);
  if (fit || numbers.width > 0) return numbers;
  TextColumn digits;
  const auto* values = static_cast<const int64_t*>(numbers.data);
  for (int row = 0; row < numbers.count; ++row)
    digits.Add(std::isnan(numbers(row)) ? "" : Cat(values[row * numbers.stride]));
  return digits;
}

std::string_view SpellCell(const Column& column, int row, std::string& room) {
  if (const auto* text = std::get_if<TextColumn>(&column)) return (*text)[row];
  std::vector<std::string> items;
  if (const auto* names = std::get_if<NameColumn>(&column)) {
    if (!names->has_lists()) return names->name(names->codes[row]);
    for (const int code : (*names)[row]) items.emplace_back(names->name(code));
    return room = SpellList(items);
  }
  const auto& numbers = std::get<NumberColumn>(column);
  if (numbers.width == 0) return room = SpellValue(numbers, row, 0);
  for (int col = 0; col < numbers.width; ++col) items.push_back(SpellValue(numbers, row, col));
  return room = SpellList(items);
}

TextColumn SpellColumn(const Column& column) {
  if (const auto* text = std::get_if<TextColumn>(&column)) return *text;
  const auto* names = std::get_if<NameColumn>(&column);
  const int count = names ? names->size() : std::get<NumberColumn>(column).count;
  TextColumn text(names ? names->names->separator() : '\0');
  std::string room;
  for (int row = 0; row < count; ++row) text.Add(SpellCell(column, row, room));
  return text;
}

Column TakeRows(const Column& column, const std::shared_ptr<const std::vector<int>>& rows) {
  if (const auto* text = std::get_if<TextColumn>(&column)) {
    TextColumn taken(text->separator());
    for (const int row : *rows) taken.Add((*text)[row]);
    return taken;
  }
  if (const auto* bytes = std::get_if<ByteColumn>(&column)) {
    ByteColumn taken{bytes->width, {}};
    AppendDense(bytes->values, bytes->width, *rows, taken.values);
    return taken;
  }
  if (const auto* numbers = std::get_if<NumberColumn>(&column)) {
    NumberColumn taken = *numbers;
    taken.count = static_cast<int>(rows->size());
    taken.rows = rows;
    if (!numbers->rows) return taken;
    std::vector<int> own = *rows;
    for (int& row : own) row = (*numbers->rows)[row];
    taken.rows = std::make_shared<const std::vector<int>>(std::move(own));
    return taken;
  }
  if (const auto* names = std::get_if<NameColumn>(&column)) {
    NameColumn taken{.names = names->names, .is_categorical = names->is_categorical};
    taken.codes.reserve(rows->size());
    if (names->has_lists()) taken.starts = {0};
    for (const int row : *rows) {
      for (const int code : (*names)[row]) taken.codes.push_back(code);
      if (names->has_lists()) taken.starts.push_back(static_cast<int>(taken.codes.size()));
    }
    return taken;
  }
  const Rows& matrix = std::get<Rows>(column);
  Rows taken{.form = matrix.form, .width = matrix.width};
  AppendRows(matrix, *rows, taken);
  return taken;
}

void SliceRows(const Column& column, int begin, int end, Column& out) {
  const auto* numbers = std::get_if<NumberColumn>(&column);
  const auto* matrix = std::get_if<Rows>(&column);
  if (numbers && !numbers->rows) {
    NumberColumn& slice = out.emplace<NumberColumn>(*numbers);
    slice.data =
        static_cast<const std::byte*>(slice.data) + begin * slice.stride * SizeOf(slice.storage);
    slice.first_bit += begin;
    slice.count = end - begin;
  } else if (matrix) {
    Rows& slice = std::holds_alternative<Rows>(out) ? std::get<Rows>(out) : out.emplace<Rows>();
    ResetRows(matrix->form, matrix->width, slice);
    for (int row = begin; row < end; ++row) AppendRows(*matrix, {&row, 1}, slice);
  } else {
    const auto rows = std::make_shared<std::vector<int>>(end - begin);
    std::iota(rows->begin(), rows->end(), begin);
    out = TakeRows(column, rows);
  }
}

bool CanJoin(const Column& a, const Column& b) {
  if (HasCells(a) && HasCells(b)) return true;
  if (a.index() != b.index()) return false;
  if (const auto* bytes = std::get_if<ByteColumn>(&a))
    return bytes->width == std::get<ByteColumn>(b).width;
  const Rows &rows = std::get<Rows>(a), &others = std::get<Rows>(b);
  return rows.form == others.form && (rows.form != Form::kDense || rows.width == others.width);
}

void AppendColumn(const Column& from, const std::string& path, Column& to) {
  if (auto* bytes = std::get_if<ByteColumn>(&to))
    return AppendAll(std::get<ByteColumn>(from).values, bytes->values);
  if (auto* rows = std::get_if<Rows>(&to)) return AppendAllRows(std::get<Rows>(from), path, *rows);
  auto* numbers = std::get_if<NumberColumn>(&to);
  if (const auto* more = std::get_if<NumberColumn>(&from);
      numbers && more && numbers->width == more->width && numbers->is_time == more->is_time)
    return AppendNumbers(*more, *numbers);
  // If any file marks the column as categorical, it is.
  if (IsCategorical(from) != IsCategorical(to)) {
    if (!IsCategorical(to)) to = AsCategories(to);
    return AppendNames(AsCategories(from), path, std::get<NameColumn>(to));
  }
  auto* names = std::get_if<NameColumn>(&to);
  if (const auto* more = std::get_if<NameColumn>(&from);
      names && more && names->has_lists() == more->has_lists())
    return AppendNames(*more, path, *names);
  if (!std::holds_alternative<TextColumn>(to)) to = SpellColumn(to);
  const auto* text = std::get_if<TextColumn>(&from);
  text ? std::get<TextColumn>(to).AddAll(*text)
       : std::get<TextColumn>(to).AddAll(SpellColumn(from));
}

size_t BytesOf(const Column& column) {
  if (const auto* text = std::get_if<TextColumn>(&column)) return text->bytes();
  if (const auto* bytes = std::get_if<ByteColumn>(&column)) return bytes->values.size();
  if (const auto* numbers = std::get_if<NumberColumn>(&column))
    return SizeOf(numbers->storage) * numbers->count * std::max(numbers->width, 1);
  if (const auto* names = std::get_if<NameColumn>(&column))
    return names->names->bytes() + (names->codes.size() + names->starts.size()) * sizeof(int);
  return BytesOf(std::get<Rows>(column));
}

size_t BytesOf(const Rows& rows) {
  return (rows.values.size() + rows.ids.size() + rows.row_starts.size()) * sizeof(int);
}

void TransferColumn(Wire& wire, Column& column) {
  size_t kind = column.index();
  wire(kind);
  if (kind != column.index()) {
    const Column kinds[] = {TextColumn(), ByteColumn(), Rows(), NumberColumn(), NameColumn()};
    column = kinds[kind];
  }
  if (auto* text = std::get_if<TextColumn>(&column)) wire(*text);
  if (auto* bytes = std::get_if<ByteColumn>(&column)) wire(bytes->width, bytes->values);
  if (auto* rows = std::get_if<Rows>(&column))
    wire(rows->form, rows->width, rows->count, rows->values, rows->ids, rows->row_starts);
  if (auto* numbers = std::get_if<NumberColumn>(&column)) TransferNumbers(wire, *numbers);
  if (auto* names = std::get_if<NameColumn>(&column))
    wire(*names->names, names->codes, names->starts, names->is_categorical);
}

void ResetRows(Form form, int width, Rows& rows) {
  rows.form = form;
  rows.width = width;
  rows.count = 0;
  rows.values.clear();
  rows.ids.clear();
  rows.missing.clear();
  rows.unknown_tags.clear();
  rows.row_starts.assign(form == Form::kSparse ? 1 : 0, 0);
}

void AppendRows(const Rows& from, std::span<const int> rows, Rows& to) {
  to.count += static_cast<int>(rows.size());
  if (from.form == Form::kDense) return AppendDense(from.values, from.width, rows, to.values);
  if (from.form == Form::kIds) {
    for (const int row : rows) to.ids.push_back(from.ids[row]);
    return;
  }
  if (to.row_starts.empty()) to.row_starts.push_back(0);
  // Shuffled rows miss the cache, and so do their offsets.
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
    Fail(path,
         ": up to 2^31 values can be in memory at once. Set a shuffle_buffer, or a smaller one.");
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
