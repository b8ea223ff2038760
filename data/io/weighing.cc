#include "data/io/weighing.h"

#include "data/io/cell_text.h"
#include "paddle_mini/base/error.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {
namespace {

// The column has no type yet, so a cell that is no number is left for its encoder to report.
bool IsZeroWeight(const Column& column, int row, std::string& room) {
  if (const auto* numbers = std::get_if<NumberColumn>(&column)) return (*numbers)(row) == 0;
  return ParseNumber(Trim(SpellCell(column, row, room))) == 0.0;
}

// A text file's sparse rows are as wide as their highest index.
void NarrowSparseColumns(Table& table) {
  for (Column& column : table.columns) {
    auto* rows = std::get_if<Rows>(&column);
    if (rows && rows->form == Form::kSparse && !rows->ids.empty() && table.LineOf(0) > 0)
      rows->width = std::ranges::max(rows->ids) + 1;
  }
}

}  // namespace

int DropWeightless(const Weighing& weighing, Table& table) {
  const std::optional<int> index =
      weighing.column.empty() ? std::nullopt : table.IndexOf(weighing.column);
  if (!index || table.num_rows == 0 || IsMatrix(table.columns[*index])) return 0;
  const bool by_sequence = weighing.keeps_sequences_whole && !table.queries.empty();
  const auto unit_of = [&](int row) { return by_sequence ? table.queries[row] : row; };
  std::vector<bool> counts(table.num_rows);
  std::string room;
  for (int row = 0; row < table.num_rows; ++row) {
    if (!IsZeroWeight(table.columns[*index], row, room)) counts[unit_of(row)] = true;
  }
  std::vector<int> kept;
  for (int row = 0; row < table.num_rows; ++row) {
    if (counts[unit_of(row)]) kept.push_back(row);
  }
  const int dropped = table.num_rows - static_cast<int>(kept.size());
  if (dropped == 0) return 0;
  Table rest = table.Take(kept);
  rest.notes = std::move(table.notes);
  table = std::move(rest);
  NarrowSparseColumns(table);
  return dropped;
}

void NoteWeightless(const std::string& path, int64_t count, Notes& notes) {
  notes.AddCount(path + ": left out ", count, "row", " of weight 0.");
}

void RejectAllWeightless(const std::string& path) {
  Fail(path, ": every row has the weight 0, so none of them counts. Check the weights.");
}

std::vector<double> ReadWeights(const Table& table, const ColumnSchema& column) {
  if (column.name().empty() || column.width() > 0) return {};
  const NumberColumn cells = ColumnRef{table, column.name(), "weighing the rows"}.Numbers(
      column, 0, "Give each row a weight of 0 or more.");
  std::vector<double> weights(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row)
    weights[row] = std::isfinite(cells(row)) && cells(row) >= 0 ? cells(row) : 1;
  return weights;
}

}  // namespace paddle_mini
