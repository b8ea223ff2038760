#include "api/request.h"

#include <algorithm>

#include "data/features/encoder.h"

namespace paddle_mini {
namespace {

const FittedFeed* MatrixFeed(std::span<const FittedFeed> feeds, std::string_view column) {
  const auto found = std::ranges::find_if(feeds, [&](const FittedFeed& feed) {
    return feed.column_size() == 1 && feed.column(0) == column &&
           EncoderOf(feed).reads == EncoderSpec::Reads::kMatrix;
  });
  return found == feeds.end() ? nullptr : &*found;
}

// A table holds a file's own indices, and the model's training file may have counted from 1.
void FitMatrixTo(const FittedFeed& feed, const std::string& origin, Column& column) {
  auto* sparse = std::get_if<Rows>(&column);
  const auto* dense = std::get_if<NumberColumn>(&column);
  const int width = sparse ? sparse->width : dense ? dense->width : 0;
  if (width != NumFeatures(feed)) {
    Fail(origin, ": the input ", Quote(feed.column(0)),
         width == 0 ? " has one value per row" : Cat(" has width ", width), ", but layer ",
         Quote(feed.layer()), " needs a matrix of width ", NumFeatures(feed), ".");
  }
  if (!sparse) return;
  sparse->width += feed.first_index();
  for (int& index : sparse->ids) index += feed.first_index();
}

}  // namespace

void Request::Set(std::span<const Input> inputs) {
  for (Column& column : table_.columns) {
    if (auto* rows = std::get_if<Rows>(&column)) spare_rows_.push_back(std::move(*rows));
    column = NumberColumn();
  }
  size_ = 0;
  has_unnamed_ = false;
  table_.queries.clear();
  table_.query_column.clear();
  for (const Input& input : inputs) Add(input);
}

void Request::Put(std::string_view name, Column column) {
  if (size_ == table_.names.size()) table_.Add("", NumberColumn());
  table_.names[size_] = name;
  table_.columns[size_++] = std::move(column);
}

void Request::Check(const char* name, int rows) {
  has_unnamed_ |= name == nullptr;
  name = name ? name : "";
  if (size_ == 0) table_.num_rows = rows;
  if (rows != table_.num_rows && !has_unnamed_) {
    Fail(table_.path, ": the input ", Quote(name), " has ", Count(rows, "row"), ", but ",
         Quote(table_.names[0]), " has ", table_.num_rows, ".");
  }
  if (!has_unnamed_ &&
      std::ranges::count(std::span(table_.names).first(size_), std::string_view(name)) > 0)
    Fail(table_.path, ": the input ", Quote(name), " is given twice. Keep one.");
}

void Request::Add(const char* name, int rows, Column column) {
  Check(name, rows);
  Put(name ? name : "", std::move(column));
}

Rows Request::SparseRowsOf(const Input& input, std::string_view name) {
  const auto fail = [&](const auto&... problem) {
    Fail(table_.path, ": the input ", Quote(name), problem...);
  };
  const std::span starts(input.row_starts, input.rows + size_t{1});
  if (starts[0] != 0 || !std::ranges::is_sorted(starts))
    fail(" needs row_starts to start at 0 and never decrease.");
  if (input.width == 0 || (starts.back() > 0 && (!input.indices || !input.values)))
    fail(" is sparse, so it needs width, indices and values.");
  for (int i = 0; i < starts.back(); ++i) {
    if (input.indices[i] < 0 || input.indices[i] >= input.width)
      fail(" has the index ", input.indices[i], ", but its indices run from 0 to ", input.width - 1,
           ".");
    if (std::isfinite(input.values[i])) continue;
    Fail(table_.path, ": row ", std::ranges::upper_bound(starts, i) - starts.begin(), ": column ",
         input.indices[i], " of ", Quote(name), " is ", input.values[i],
         ", but needs a finite number.");
  }
  if (spare_rows_.empty()) spare_rows_.emplace_back();
  Rows rows = std::move(spare_rows_.back());
  spare_rows_.pop_back();
  ResetRows(Form::kSparse, input.width, rows);
  rows.count = input.rows;
  rows.row_starts.assign(starts.begin(), starts.end());
  rows.ids.assign(input.indices, input.indices + starts.back());
  rows.values.assign(input.values, input.values + starts.back());
  return rows;
}

void Request::Add(const Input& input) {
  const std::string_view name = input.name ? input.name : "features";
  const auto fail = [&](std::string_view problem) {
    Fail(table_.path, ": the input ", Quote(name), problem);
  };
  if (input.rows < 0 || input.width < 0) fail(" needs rows and width to be 0 or more.");
  Check(input.name, input.rows);  // Before a wrong row count can be used for reading.
  if (input.rows > 0 && input.text && (input.values || input.width > 0))
    fail(" has both text and numbers. Keep one.");
  if (input.rows > 0 && input.row_starts)
    return Add(input.name, input.rows, SparseRowsOf(input, name));
  if (input.rows > 0 && !input.text && !input.values)
    fail(" has neither text nor values. Set one.");
  if (!input.text) {
    return Add(input.name, input.rows,
               NumberColumn{input.values, NumberColumn::Storage::kFloat, input.rows, input.width,
                            std::max(input.width, 1)});
  }
  TextColumn cells;
  for (const char* cell : std::span(input.text, input.rows)) cells.Add(cell ? cell : "");
  Add(input.name, input.rows, std::move(cells));
}

void Request::NameLoneInput(std::span<const std::string> columns,
                            std::span<const FittedFeed> feeds) {
  if (size_ > 1)
    Fail(table_.path, ": it has several inputs, so each needs a name, from: ", Join(columns, ", "),
         ".");
  const auto* matrix = std::get_if<NumberColumn>(&table_.columns[0]);
  const bool is_split = matrix && matrix->width == std::ssize(columns);
  if (columns.size() == 1 && (!is_split || MatrixFeed(feeds, columns[0]))) {
    table_.names[0] = columns[0];
    return;
  }
  if (!is_split) {
    Fail(table_.path, ": the model reads ", Count(columns.size(), "column"), ": ",
         Join(columns, ", "),
         ". Give an input for each, by name, or one dense matrix of that width.");
  }
  const NumberColumn whole = *matrix;
  size_ = 0;
  for (int col = 0; col < whole.width; ++col) Put(columns[col], whole.Entry(col));
}

Table& Request::Finish(std::span<const std::string> columns, std::span<const FittedFeed> feeds) {
  if (size_ == 0) Fail(table_.path, ": it has no inputs. Give it at least one column.");
  if (has_unnamed_) NameLoneInput(columns, feeds);
  table_.names.resize(size_);
  table_.columns.resize(size_);
  for (size_t i = 0; i < size_ && table_.num_rows > 0; ++i) {
    if (const FittedFeed* feed = MatrixFeed(feeds, table_.names[i]))
      FitMatrixTo(*feed, table_.path, table_.columns[i]);
  }
  return table_;
}

}  // namespace paddle_mini
