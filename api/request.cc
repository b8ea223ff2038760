#include "api/request.h"

#include <algorithm>
#include <cmath>

#include "data/features/vocabulary.h"

namespace paddle_mini {
namespace {

TextColumn CellsOf(const Request::Part& part) {
  TextColumn cells;
  for (int row = 0; row < part.rows; ++row) {
    if (part.text) {
      cells.Add(part.text[row] ? part.text[row] : "");
      continue;
    }
    // With no exponent, so that a number that names a category is spelled as files spell it.
    char digits[64];
    cells.Add(
        {digits, std::to_chars(digits, std::end(digits), part.values[int64_t{row} * part.stride],
                               std::chars_format::fixed)
                     .ptr});
  }
  return cells;
}

}  // namespace

void Request::Set(std::span<const Input> inputs, std::span<const std::string> columns,
                  std::span<const FittedFeed> feeds) {
  feeds_ = feeds;
  parts_.clear();
  for (const Input& input : inputs) {
    if (input.name) {
      parts_.push_back({input, std::max(input.width, 1)});
    } else if (inputs.size() == 1) {
      AddUnnamed(input, columns);
    } else {
      Fail(origin_, ": it has several inputs, so each needs a name, from: ", Join(columns, ", "),
           ".");
    }
  }
  if (parts_.empty()) Fail(origin_, ": it has no inputs. Give it at least one column.");
  for (const Part& part : parts_) Check(part);
}

void Request::AddUnnamed(const Input& input, std::span<const std::string> columns) {
  const bool whole = columns.size() == 1 && (input.width == 0 || MatrixFeed(columns[0]));
  if (!whole &&
      (!input.values || input.row_starts || static_cast<size_t>(input.width) != columns.size())) {
    Fail(origin_, ": the model reads ", Count(columns.size(), "column"), ": ", Join(columns, ", "),
         ". Give an input for each, by name, or one dense matrix of that width.");
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    Part& part = parts_.emplace_back(Part{input, std::max(input.width, 1)});
    part.name = columns[i].c_str();
    if (whole) break;
    part.values += i;
    part.width = 0;
  }
}

void Request::Check(const Part& part) const {
  const auto fail = [&](const auto&... problem) {
    Fail(origin_, ": the input ", Quote(part.name), problem...);
  };
  if (part.rows < 0 || part.width < 0) fail(" needs rows and width to be 0 or more.");
  if (part.rows != rows())
    fail(" has ", Count(part.rows, "row"), ", but ", Quote(parts_[0].name), " has ", rows(), ".");
  if (Find(part.name) != &part) fail(" is given twice. Keep one.");
  if (part.rows == 0) return;
  if (part.text && (part.values || part.width > 0)) fail(" has both text and numbers. Keep one.");
  if (const FittedFeed* feed = MatrixFeed(part.name); feed && part.width != feed->width()) {
    fail(part.width == 0 ? " has one cell a row" : Cat(" has width ", part.width), ", but layer ",
         Quote(feed->layer()), " needs a matrix of width ", feed->width(), ".");
  }
  if (part.row_starts == nullptr) {
    if (!part.text && !part.values) fail(" has neither text nor values. Set one.");
    return;
  }
  const std::span starts(part.row_starts, part.rows + size_t{1});
  if (starts[0] != 0 || !std::ranges::is_sorted(starts)) fail(" needs row_starts to rise from 0.");
  if (part.width == 0 || (starts.back() > 0 && (!part.indices || !part.values)))
    fail(" is sparse, so it needs width, indices and values.");
  for (const int index : std::span(part.indices, starts.back())) {
    if (index < 0 || index >= part.width)
      fail(" has the index ", index, ", but its indices run from 0 to ", part.width - 1, ".");
  }
}

const Request::Part* Request::Find(std::string_view column) const {
  const auto found = std::ranges::find(parts_, column, &Part::name);
  return found == parts_.end() ? nullptr : &*found;
}

const FittedFeed* Request::MatrixFeed(std::string_view column) const {
  const auto found = std::ranges::find_if(feeds_, [&](const FittedFeed& feed) {
    return feed.encoder() == "features" && feed.column(0) == column;
  });
  return found == feeds_.end() ? nullptr : &*found;
}

// A table holds a file's own indices, and the model's training file may have counted from 1.
Rows Request::MatrixOf(const Part& part) const {
  const FittedFeed* feed = MatrixFeed(part.name);
  const int first = feed ? feed->first_index() : 0;
  const bool sparse = part.row_starts || first > 0;
  Rows matrix{sparse ? Form::kSparse : Form::kDense, part.width + first, part.rows};
  matrix.values.reserve(part.row_starts ? part.row_starts[part.rows]
                                        : int64_t{part.rows} * part.width);
  if (sparse) matrix.row_starts = {0};
  for (int row = 0; row < part.rows; ++row) {
    part.ForEachValue(row, [&](int col, float value) {
      if (!std::isfinite(value))
        Fail(At(row), "column ", col, " of ", Quote(part.name), " is ", value,
             ", but needs a finite number.");
      matrix.values.push_back(value);
      if (sparse) matrix.ids.push_back(col + first);
    });
    if (sparse) matrix.row_starts.push_back(static_cast<int>(matrix.ids.size()));
  }
  return matrix;
}

Table Request::ToTable(const Config& config) const {
  Table table{.path = origin_,
              .num_rows = rows(),
              .user_named = config.proto.data_config().format() == "csv"};
  for (const Part& part : parts_) {
    if (part.width > 0) {
      table.Add(part.name, MatrixOf(part));
      continue;
    }
    TextColumn cells = CellsOf(part);
    if (part.name == kGroupColumn) {
      Vocabulary groups;
      for (int row = 0; row < rows(); ++row) table.queries.push_back(groups.Add(cells[row]));
    }
    table.Add(part.name, std::move(cells));
  }
  return table;
}

}  // namespace paddle_mini
