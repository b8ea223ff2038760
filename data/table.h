#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/column.h"
#include "data/notes.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {

// A data file's contents, before anything is fitted to them.
struct Table {
  std::string path;
  int num_rows = 0;
  std::vector<std::string> names = {};
  std::vector<Column> columns = {};
  bool user_named = false;  // The file, and not its format, decides what columns there are.
  // Each row's line. A binary file has none, or each row's number from 1, negated.
  std::vector<int64_t> lines = {};
  std::vector<int> queries = {};  // Each row's query, numbered in order of appearance; or empty.
  std::string advice = {};        // What to try when a column that is needed is not here.
  Notes notes = {};
  // Where `path` stands for several files: those, and which of them each row is from.
  std::vector<std::string> file_paths = {};
  std::vector<int> files = {};
  std::vector<std::string> unnamed = {};  // Columns with no name in the header, or an index.
  std::string query_column = {};          // What gave `queries`, unless the format itself did.
  bool has_optional_columns = false;      // A column that it lacks counts as all missing.

  void Add(std::string name, Column column);
  void AddGaps(std::string name);
  void AddRepeated(std::string name, std::string_view cell);

  // If its columns are optional, adds those of the other that it lacks.
  void AddColumnsOf(const Table& other);

  // By name in any case, or else by position, counted from 1.
  std::optional<int> IndexOf(const std::string& column) const;

  // These fail if there is no such column. `reader` says who wants it.
  int Find(const std::string& column, std::string_view reader) const;
  const TextColumn& Text(const std::string& column, std::string_view reader) const;

  // Starts a message about a row.
  std::string At(int row) const;
  int64_t LineOf(int row) const { return lines.empty() ? -row - 1 : lines[row]; }
  // Names a row in a list of results: by its line, after its file if there are several.
  std::string PlaceOf(int row) const;

  Table Take(std::span<const int> rows) const;

  // The same for consecutive rows that are in no queries. It reuses the memory of `out`.
  void Slice(int begin, int end, Table& out) const;

  // Keeps the rows before `row`, and returns the others.
  Table SplitOff(int row);

  // Takes all that is not about particular rows.
  void CopyHeading(const Table& other);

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

}  // namespace paddle_mini
