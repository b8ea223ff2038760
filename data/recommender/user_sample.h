#pragma once

#include "data/recommender/history_use.h"
#include "data/recommender/interactions.h"

namespace paddle_mini {

// How many users can be measured in clearly less time than a pass takes. It counts arithmetic, and
// does not look at a clock, so that a run gives the same figures on any machine. Measuring may
// always take `free_work` operations.
int UsersQuickToMeasure(const Network& network, const Interactions& known, const HistoryUse& use,
                        int64_t rows_of_user, double free_work);

// The rows of `count` users, drawn at random. `users` has the table's own.
Table SampleUsers(const Table& table, const Catalog& users, int count);

}  // namespace paddle_mini
