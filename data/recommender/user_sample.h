#pragma once

#include "data/recommender/history_use.h"
#include "data/recommender/interactions.h"

namespace paddle_mini {

// How much measuring may take: a share of a pass, but at least so many operations.
struct Allowance {
  double share_of_pass;
  double least_work;
};

// How many users can be measured within that. It counts arithmetic, and does not look at a clock,
// so that a run gives the same figures on any machine.
int UsersQuickToMeasure(const Network& network, const Interactions& known, const HistoryUse& use,
                        int64_t rows_of_user, Allowance allowance);

// The rows of `count` users, drawn at random. `users` has the table's own.
Table SampleUsers(const Table& table, const Catalog& users, int count);

}  // namespace paddle_mini
