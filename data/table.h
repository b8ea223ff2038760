#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "data/notes.h"
#include "paddle_mini/argument.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {

class Wire;

// A cell a row, as the file spells it. An empty one is missing.
class TextColumn {
 public:
  // `separator` parts a cell's labels, in a format that has one.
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

// Sparse Rows hold the file's own indices, whether it counts from 0 or 1.
using Column = std::variant<TextColumn, ByteColumn, Rows>;

// A data file's contents, before anything is fitted to them.
struct Table {
  std::string path;
  int num_rows = 0;
  std::vector<std::string> names = {};
  std::vector<Column> columns = {};
  bool user_named = false;          // The file, and not its format, decides what columns there are.
  std::vector<int64_t> lines = {};  // Each row's line; empty for a binary file.
  std::vector<int> queries = {};    // Each row's query, numbered in order of appearance; or empty.
  std::string advice = {};          // What to try when a column that is needed is not here.
  Notes notes = {};
  // Where `path` stands for several files: those, and which of them each row is from.
  std::vector<std::string> file_paths = {};
  std::vector<int> files = {};

  void Add(std::string name, Column column);

  // By name in any case, or else by place, counted from 1.
  std::optional<int> IndexOf(const std::string& column) const;

  // These fail if there is no such column. `reader` says who wants it.
  int Find(const std::string& column, const std::string& reader) const;
  const TextColumn& Text(const std::string& column, const std::string& reader) const;

  // Starts a message about a row.
  std::string At(int row) const;

  Table Take(std::span<const int> rows) const;

  // Rows or, if there are any, queries.
  int NumSamples() const;
  size_t Bytes() const;

  // Fails unless `other` has the same columns, in any order.
  void RequireSameColumns(const Table& other) const;

  // Adds the rows of another piece of the same data. Its queries are new ones.
  void Merge(Table more);

  void Transfer(Wire& wire);
};

bool SameName(std::string_view a, std::string_view b);

// Empty, NA, NaN, ? and the like.
bool IsMissing(std::string_view cell);

size_t BytesOf(const Rows& rows);

// Adds the chosen rows of `from` to `to`, which has its form and width.
void AppendRows(const Rows& from, std::span<const int> rows, Rows& to);

// The same for all the rows. `path` starts the error if there are then too many values.
void AppendAllRows(const Rows& from, const std::string& path, Rows& to);

// Fails unless an int can count the entries of some sparse rows.
void RequireFewEnoughValues(size_t count, const std::string& path);

}  // namespace paddle_mini
