#pragma once

#include "data/features/vocabulary.h"
#include "data/table.h"

namespace paddle_mini {

// What one column's values are like, beyond their type.
struct ColumnProfile {
  Vocabulary values;  // With how often each comes. Numbers go by their value.
  Vocabulary items;   // The same for the parts of cells that are lists, or have commas.
  int64_t cells = 0;  // Those that are not missing.
  int64_t gaps = 0;
  int64_t num_items = 0;
  int64_t lists = 0;  // Cells that are written as lists.
  int64_t words = 0;

  int64_t numbers = 0;
  int64_t quantities = 0;  // Those of the numbers that have a unit.
  int64_t fractions = 0;
  double lowest = INFINITY;
  double highest = -INFINITY;
  double farthest = 0;  // From the mean, in standard deviations.

  // A message names the `reader`. Only a label has its `items` counted.
  static ColumnProfile Of(const Table& table, const std::string& name, std::string_view reader,
                          bool is_label = false);

  bool IsConstant() const { return values.size() + (gaps > 0 ? 1 : 0) <= 1; }
  // Whether nearly every row has a value of its own.
  bool IsUnique() const;
  bool IsFreeText() const;
  // Whether it is a short scale of numbers and a few words, as 0, 1, 2 and "3+" are.
  bool IsScaleWithWords(int64_t gap_words) const;
  bool HasSets() const;
  // Whether numbers are more likely class ids than quantities.
  bool NumbersNameClasses() const;
};

}  // namespace paddle_mini
