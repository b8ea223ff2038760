#pragma once

#include "data/batching/dataset.h"
#include "data/table.h"
#include "paddle_mini/graph/network.h"
#include "paddle_mini/graph/row_layout.h"

// A file has sequences in one of two ways: its rows are grouped into them, as queries and sentences
// are, or a cell holds a whole one.

namespace paddle_mini {

// Checks that each part of `data` has the rows that the `needed` layers expect of it. Where they
// expect a row for each sequence, and the file repeats it on each of a sequence's rows, one is
// kept.
void MatchPartsToLayers(const Network& network, const std::vector<bool>& needed,
                        const std::vector<RowLayout>& layouts, const Table& table, Dataset& data);

}  // namespace paddle_mini
