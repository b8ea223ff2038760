#pragma once

#include "data/table.h"
#include "proto/data_config.pb.h"

namespace paddle_mini {

// The rows that count as positives under min_rating, or nothing if that is all of them. A row with
// no rating does not count, but a table with no such column is taken to hold only positives.
std::optional<std::vector<int>> LikedRows(const DataConfig& config, const Table& table);

// Leaves only those rows, with a note. It fails if there are none.
void DropLowRatings(const DataConfig& config, Table& table);

}  // namespace paddle_mini
