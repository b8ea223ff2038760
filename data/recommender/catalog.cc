#include "data/recommender/catalog.h"

#include <algorithm>

#include "data/typed_columns.h"

namespace paddle_mini {

Catalog::Catalog(const std::string& noun, const std::vector<std::string>& columns, bool by_value)
    : noun_(noun),
      reader_(Cat("the recommender's ", noun, "_column")),
      by_value_(by_value),
      table_{.path = Cat("the model's ", noun, "s"), .names = columns} {
  table_.columns.resize(columns.size());
}

Catalog::Catalog(const std::string& noun, const Stored& stored)
    : Catalog(noun, std::vector<std::string>(), stored.at(0).by_value()) {
  for (const StoredColumn& column : stored) {
    TextColumn cells;
    for (const std::string& cell : column.cell()) cells.Add(cell);
    table_.Add(column.name(), std::move(cells));
  }
  spellings_.assign(stored[0].cell().begin(), stored[0].cell().end());
  for (const std::string& id : spellings_) ids_.Add(KeyOf(id));
  table_.num_rows = size();
}

bool Catalog::IsSound(const Stored& stored) {
  if (stored.empty()) return false;
  const int rows = Catalog("", stored).size();
  return std::ranges::all_of(
      stored, [&](const StoredColumn& column) { return column.cell_size() == rows; });
}

void Catalog::AddFrom(const Table& source, bool skips_empty_ids) {
  const MaybeBorrowed<NameColumn> ids = ColumnRef{source, table_.names[0], reader_}.Names();
  std::vector<bool> is_met(ids->names->size());
  std::vector<int> new_rows;
  for (int row = 0; row < source.num_rows; ++row) {
    if (is_met[ids->codes[row]]) continue;
    is_met[ids->codes[row]] = true;
    const std::string_view id = ids->name(ids->codes[row]);
    if (id.empty() && skips_empty_ids) continue;
    if (id.empty())
      Fail(source.At(row), "the ", Quote(table_.names[0]),
           " is empty, but needs an id. Fix or remove the row.");
    if (ids_.Add(KeyOf(id)) < std::ssize(spellings_)) continue;
    spellings_.emplace_back(id);
    new_rows.push_back(row);
  }
  std::string room;
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const std::optional<int> place = source.IndexOf(table_.names[i]);
    if (place && !HasCells(source.columns[*place]))
      source.Text(table_.names[i], reader_);  // Throws the error that explains why.
    for (const int row : new_rows)
      std::get<TextColumn>(table_.columns[i])
          .Add(place ? SpellCell(source.columns[*place], row, room) : "");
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
  const MaybeBorrowed<NameColumn> ids = ColumnRef{source, table_.names[0], reader_}.Names();
  std::vector<int> found(ids->names->size()), rows(source.num_rows);
  for (int code = 0; code < std::ssize(found); ++code)
    found[code] = ids_.Find(KeyOf(ids->name(code)));
  for (int row = 0; row < source.num_rows; ++row) rows[row] = found[ids->codes[row]];
  return rows;
}

Catalog::Stored Catalog::Store() const {
  Stored stored;
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    StoredColumn& column = *stored.Add();
    column.set_name(table_.names[i]);
    if (i == 0 && by_value_) column.set_by_value(true);
    for (int row = 0; row < size(); ++row)
      column.add_cell(std::string(std::get<TextColumn>(table_.columns[i])[row]));
  }
  return stored;
}

}  // namespace paddle_mini
