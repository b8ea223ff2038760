#include "data/recommender/catalog.h"

#include <algorithm>

namespace paddle_mini {

Catalog::Catalog(const std::string& noun, const std::vector<std::string>& columns)
    : reader_(Cat("the recommender's ", noun, "_column")),
      table_{.path = Cat("the model's ", noun, "s"), .names = columns} {
  table_.columns.resize(columns.size());
}

Catalog::Catalog(const std::string& noun, const Stored& stored)
    : Catalog(noun, std::vector<std::string>()) {
  for (const StoredColumn& column : stored) {
    TextColumn cells;
    for (const std::string& cell : column.cell()) cells.Add(cell);
    table_.Add(column.name(), std::move(cells));
  }
  ids_ = Vocabulary(stored.at(0).cell());
  table_.num_rows = size();
}

bool Catalog::IsSound(const Stored& stored) {
  if (stored.empty()) return false;
  const int rows = Vocabulary(stored[0].cell()).size();
  return std::ranges::all_of(
      stored, [&](const StoredColumn& column) { return column.cell_size() == rows; });
}

void Catalog::AddFrom(const Table& source) {
  const TextColumn& ids = source.Text(table_.names[0], reader_);
  std::vector<int> new_rows;
  for (int row = 0; row < source.num_rows; ++row) {
    if (ids[row].empty())
      Fail(source.At(row), "the ", Quote(table_.names[0]),
           " is empty, but needs an id. Mend or remove the row.");
    if (const int known = size(); ids_.Add(ids[row]) == known) new_rows.push_back(row);
  }
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const TextColumn* cells =
        source.IndexOf(table_.names[i]) ? &source.Text(table_.names[i], reader_) : nullptr;
    for (const int row : new_rows)
      std::get<TextColumn>(table_.columns[i]).Add(cells ? (*cells)[row] : "");
  }
  table_.num_rows = size();
}

void Catalog::JoinTo(Table& target) const {
  std::vector<int> rows;  // Found on first need: a table with every side feature needs no ids.
  for (size_t i = 1; i < table_.columns.size(); ++i) {
    if (target.IndexOf(table_.names[i])) continue;
    if (rows.empty()) rows = RowsOf(target);
    TextColumn cells;
    for (const int row : rows)
      cells.Add(row < 0 ? "" : std::get<TextColumn>(table_.columns[i])[row]);
    target.Add(table_.names[i], std::move(cells));
  }
}

std::vector<int> Catalog::RowsOf(const Table& source) const {
  const TextColumn& ids = source.Text(table_.names[0], reader_);
  std::vector<int> rows(source.num_rows);
  for (int row = 0; row < source.num_rows; ++row) rows[row] = ids_.Find(ids[row]);
  return rows;
}

Catalog::Stored Catalog::Store() const {
  Stored stored;
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    StoredColumn& column = *stored.Add();
    column.set_name(table_.names[i]);
    for (int row = 0; row < size(); ++row)
      column.add_cell(std::string(std::get<TextColumn>(table_.columns[i])[row]));
  }
  return stored;
}

}  // namespace paddle_mini
