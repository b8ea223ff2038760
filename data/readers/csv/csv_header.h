#pragma once

#include "data/reader.h"

namespace paddle_mini {

// Whether the config or the model knows a column of this name.
bool IsExpectedName(std::string_view cell, const ReadCall& call);

// Whether a row is plainly a header, so that what is above it is a title.
bool IsClearHeader(const Table& table, int row, const ReadCall& call);

// How many of the first rows are a title that a spreadsheet padded with empty cells.
int CountPaddedTitleRows(const Table& table, const ReadCall& call);

struct CsvHeading {
  std::vector<std::string> names;
  std::vector<std::string> cells;  // Those of the header, if there is one.
  std::vector<std::string> unnamed = {};

  // Names the columns, and keeps the rows from `first` on that do not repeat the header.
  Table Apply(Table table, int first = 0) const;
};

// That of a header with these cells. `where` is its place, as it starts a message.
CsvHeading HeadingOf(std::vector<std::string> cells, const std::string& where,
                     const ReadCall& call);

// The row `first` names the columns, if it is a header; otherwise they are named as in the training
// data, or by position.
CsvHeading ReadHeading(Table& table, int first, const ReadCall& call);

}  // namespace paddle_mini
