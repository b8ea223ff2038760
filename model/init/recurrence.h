#pragma once

#include "data/features/schema.h"

namespace paddle_mini {

// How many rows have the features of an earlier one, if that is at least a tenth of them and their
// labels agree far more often than by chance; and otherwise 0.
int64_t CountRecurringRows(const Table& table, const Schema& schema);

}  // namespace paddle_mini
