#pragma once

#include "data/features/schema.h"
#include "model/init/findings.h"

namespace paddle_mini {

// For a sentence. A long list is cut short.
std::string NamesOf(const std::vector<std::string>& columns);

// Sorts the features into numbers, categories, text and those to leave out. `table` has all of
// found.rows, or a sample.
void FindFeatures(const Table& table, const Schema& schema, Findings& found);

}  // namespace paddle_mini
