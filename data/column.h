#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "paddle_mini/argument.h"

// The kinds of column that a reader can give. A text format gives text, and the schema decides what
// that is. A format that knows its types gives numbers, times and names.

namespace paddle_mini {

class Wire;

// One string per row, as the file has it. An empty one is a missing value.
class TextColumn {
 public:
  // `separator` comes between a cell's labels, in a format that has one.
  explicit TextColumn(char separator = '\0') : separator_(separator) {}

  void Add(std::string_view cell) { ends_.push_back((text_ += cell).size()); }
  void AddAll(const TextColumn& more);
  void RemoveFirst(int rows);
  void Reserve(size_t text_bytes) { text_.reserve(text_bytes); }
  int size() const { return static_cast<int>(ends_.size()); }
  char separator() const { return separator_; }
  size_t bytes() const { return text_.size() + ends_.size() * sizeof(size_t); }
  void Transfer(auto& wire) { wire(separator_, text_, ends_); }

  std::string_view operator[](int row) const {
    const size_t begin = row == 0 ? 0 : ends_[row - 1];
    return std::string_view(text_).substr(begin, ends_[row] - begin);
  }

 private:
  char separator_;
  std::string text_;
  std::vector<size_t> ends_;
};

// Dense rows of numbers from 0 to 255, such as pixels.
struct ByteColumn {
  int width = 0;
  std::vector<uint8_t> values;
};

// Numbers or times, read where they lie: copies and selections of rows share the values.
struct NumberColumn {
  enum class Storage { kDouble, kFloat, kInt64, kInt32, kByte };

  const void* data = nullptr;
  Storage storage = Storage::kDouble;
  int count = 0;
  int width = 0;         // 0 for one number per row, or else the vector's length.
  int64_t stride = 1;    // The values from one row to the next.
  bool is_time = false;  // They are seconds since 1970 began, in UTC.
  // If not null: Arrow's validity bitmap, with 0 for a missing value.
  const uint8_t* present = nullptr;
  int64_t first_bit = 0;
  std::shared_ptr<const void> owner = {};              // Null if the caller keeps `data` alive.
  std::shared_ptr<const std::vector<int>> rows = {};   // If not null: which rows of `data` it has.
  std::shared_ptr<std::vector<std::byte>> grown = {};  // Holds `data`, once rows were appended.

  // NaN marks a missing value.
  static NumberColumn Of(std::vector<double> values, int width = 0);

  // One place of each row's vector.
  NumberColumn Entry(int col) const;

  // NaN if missing.
  double operator()(int row, int col = 0) const {
    const int64_t own = rows ? (*rows)[row] : row, bit = first_bit + own, at = own * stride + col;
    if (present != nullptr && (present[bit >> 3] >> (bit & 7) & 1) == 0) return NAN;
    return storage == Storage::kDouble  ? static_cast<const double*>(data)[at]
           : storage == Storage::kFloat ? static_cast<const float*>(data)[at]
           : storage == Storage::kInt64 ? static_cast<double>(static_cast<const int64_t*>(data)[at])
           : storage == Storage::kInt32 ? static_cast<const int32_t*>(data)[at]
                                        : 1.0 * static_cast<const uint8_t*>(data)[at];
  }
};

// Cells that name things, such as categories, ids and labels, as indices into a list of strings
// (dictionary encoding). The empty name is a missing value. The list may have repeats, and names
// that no row uses.
struct NameColumn {
  std::shared_ptr<TextColumn> names = std::make_shared<TextColumn>();
  std::vector<int> codes = {};
  std::vector<int> starts = {};  // If cells are lists: where each starts in `codes`, and the end.
  bool is_categorical = false;   // The source marks it so, even if the names look like numbers.

  bool has_lists() const { return !starts.empty(); }
  int size() const { return static_cast<int>(has_lists() ? starts.size() - 1 : codes.size()); }
  std::string_view name(int code) const { return (*names)[code]; }
  std::vector<int> CountUses() const;  // Of each name.
  std::span<const int> operator[](int row) const {
    return has_lists() ? std::span(codes).first(starts[row + 1]).subspan(starts[row])
                       : std::span(codes).subspan(row, 1);
  }
};

// Sparse Rows hold the file's own indices, whether it counts from 0 or 1.
using Column = std::variant<TextColumn, ByteColumn, Rows, NumberColumn, NameColumn>;

// Whether SpellCell can turn its rows into text.
bool HasCells(const Column& column);

// Whether its rows are vectors of numbers.
bool IsMatrix(const Column& column);

// The same numbers; or their digits, if some are whole numbers that a double would round, as long
// ids are. `numbers` has no selection of rows.
Column WithEveryDigit(NumberColumn numbers);

// A cell as a text file would write it. `room` holds the text if the column does not.
std::string_view SpellCell(const Column& column, int row, std::string& room);
TextColumn SpellColumn(const Column& column);

Column TakeRows(const Column& column, const std::shared_ptr<const std::vector<int>>& rows);

// The same for consecutive rows. It reuses the memory of `out` for numbers and sparse rows.
void SliceRows(const Column& column, int begin, int end, Column& out);

// Whether AppendColumn can join them. Cells of different kinds are joined as text.
bool CanJoin(const Column& a, const Column& b);
void AppendColumn(const Column& from, const std::string& path, Column& to);

size_t BytesOf(const Column& column);
size_t BytesOf(const Rows& rows);
void TransferColumn(Wire& wire, Column& column);

// Adds the chosen rows of `from` to `to`, which has its form and width.
void AppendRows(const Rows& from, std::span<const int> rows, Rows& to);

// The same for all the rows. `path` starts the error if there are then too many values.
void AppendAllRows(const Rows& from, const std::string& path, Rows& to);

// Leaves no rows, but keeps the memory.
void ResetRows(Form form, int width, Rows& rows);

// Fails unless an int can count the entries of some sparse rows.
void RequireFewEnoughValues(size_t count, const std::string& path);

// The ids of one of these sparse rows.
inline std::span<const int> IdsInRow(const Rows& rows, int64_t row) {
  return std::span(rows.ids).first(rows.row_starts[row + 1]).subspan(rows.row_starts[row]);
}

}  // namespace paddle_mini
