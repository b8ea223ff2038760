#pragma once

#include "data/table.h"
#include "proto/model_file.pb.h"

// Any column of a table as the type that its reader needs. This is the only place where a cell's
// text becomes a value, so a value means the same from a file, a DataFrame or an API call. A column
// that has the type already is borrowed.

namespace paddle_mini {

template <class T>
using MaybeBorrowed = std::shared_ptr<const T>;

// A column of a table, and who wants it, for messages.
struct ColumnRef {
  const Table& table;
  const std::string& name;
  std::string_view reader;

  const Column& column() const { return table.columns[table.Find(name, reader)]; }

  MaybeBorrowed<TextColumn> Text() const;

  // With `as_lists`, a cell that is no list is a list of one or, with a `separator`, is cut at
  // that.
  MaybeBorrowed<NameColumn> Names(bool as_lists = false, char separator = '\0',
                                  bool reads_brackets = true) const;

  // Numbers or times, as `type` says: one a row, or a vector of `width`. `advice` ends the message
  // about a cell that is neither that nor missing. The values of typed columns are not checked.
  NumberColumn Numbers(const ColumnSchema& type, int width, std::string_view advice) const;

  // The message about a value that is out of range, or is missing where that is not allowed.
  [[noreturn]] void Reject(int row, std::string_view needs, std::string_view advice) const;
};

// The key by which the column's names are compared.
std::string KeyOfName(std::string_view name, const ColumnSchema& type);

// Whether the queries that this column gives may continue in another file.
bool SpansFiles(const std::string& query_column);

// Rows that have the same value in `column` become a query.
void GroupRows(const std::string& column, Table& table);

}  // namespace paddle_mini
