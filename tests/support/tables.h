#pragma once

#include <fstream>

#include "data/table.h"
#include "tests/support/runs.h"

namespace paddle_mini {

// A column's cells as text, with | between them.
inline std::string SpelledCells(const Table& table, const std::string& column) {
  const TextColumn cells = SpellColumn(table.columns[table.Find(column, "the test")]);
  std::string text;
  for (int row = 0; row < cells.size(); ++row) text += Cat(row > 0 ? "|" : "", cells[row]);
  return text;
}

// The message of the Error that it throws, or "".
std::string RefusalBy(const auto& action) {
  try {
    action();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

inline std::string WriteInto(const ScratchFolder& folder, const std::string& name,
                             std::string_view contents) {
  std::string path = Cat(folder.path(), "/", name);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

}  // namespace paddle_mini
