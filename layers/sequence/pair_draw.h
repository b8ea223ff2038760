#pragma once

#include "math/launch.h"
#include "math/random.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {

// Samples a "rival" to pair each row with: an item of its list whose relevance differs, or else
// itself. The draw depends only on the batch's key and the relevance, so two layers that make it
// agree.
struct PairDraw {
  Sequences lists;
  const float* grades;
  RowFlags missing;
  const uint64_t* key;
  RowNumbers numbers;

  PairDraw(const LayerCall& call, int relevance)
      : lists(call.input(relevance).sequences),
        grades(call.input(relevance).value.data),
        missing(call.input(relevance).missing),
        key(call.random_key()),
        numbers(call.input(relevance).numbers) {}

  PM_HOST_DEVICE int RivalOf(int list, int row) const {
    const int first = lists.starts[list], end = lists.starts[list + 1];
    const auto differs = [&](int other) { return grades[other] != grades[row] && !missing(other); };
    int differing = 0;
    for (int other = first; other < end; ++other) differing += differs(other) ? 1 : 0;
    if (differing == 0) return row;
    auto skipped = static_cast<int>(SubKey(SubKey(*key, 1), numbers(row)) % differing);
    int rival = first;
    while (!differs(rival) || skipped-- > 0) ++rival;
    return rival;
  }

  // For ForEachRow over the lists of a batch with so many rows.
  int64_t Work(int rows) const {
    const int64_t length = rows / Max(lists.count, 1);
    return 2 * length * length;
  }
};

}  // namespace paddle_mini
