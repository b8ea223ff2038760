#include "model/init/recurrence.h"

#include <unordered_map>

#include "math/random.h"

namespace paddle_mini {

int64_t CountRecurringRows(const Table& table, const Schema& schema) {
  std::vector<uint64_t> features(table.num_rows), labels(table.num_rows);
  std::string room;
  for (const ColumnSchema& own : schema.stored().columns()) {
    if (own.role() != ColumnSchema::FEATURE && own.role() != ColumnSchema::LABEL) continue;
    const Column& column = table.columns[table.Find(own.name(), "init")];
    if (!HasCells(column)) return 0;
    std::vector<uint64_t>& keys = own.role() == ColumnSchema::LABEL ? labels : features;
    for (int row = 0; row < table.num_rows; ++row)
      keys[row] = SubKey(keys[row], SpellCell(column, row, room));
  }

  std::unordered_map<uint64_t, int> first_rows, label_counts;
  for (const uint64_t label : labels) ++label_counts[label];
  int64_t repeats = 0;
  double conflicts = 0, by_chance = 0;
  for (int row = 0; row < table.num_rows; ++row) {
    const auto [first, is_new] = first_rows.try_emplace(features[row], row);
    if (is_new) continue;
    ++repeats;
    conflicts += labels[row] == labels[first->second] ? 0 : 1;
    by_chance += 1 - 1.0 * label_counts[labels[first->second]] / table.num_rows;
  }
  // Agreeing labels are significant only if chance alone would give at least 50 conflicts.
  return 10 * repeats >= table.num_rows && 50 * (conflicts + 1) <= by_chance ? repeats : 0;
}

}  // namespace paddle_mini
