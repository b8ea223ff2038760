#pragma once

#include <cmath>
#include <functional>

#include "math/best_dots.h"
#include "math/matrix.h"
#include "paddle_mini/argument.h"
#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

// What BestDots found for the queries from `first` on. It is on the host.
struct BestLists {
  int first;
  View<const int> ids;
  ConstMatrixView scores;

  // How many places of a row's list are filled.
  int LengthOf(int row) const {
    int length = ids.cols;
    while (length > 0 && !(scores(row, length - 1) > -INFINITY)) --length;
    return length;
  }
};

// Runs BestDots on a `share` of the queries, some at a time, and reports its progress. It is behind
// `recommend`, `similar`, `search` and their metrics.
void ForBestLists(Device& device, const DotSearch& search, int k,
                  const std::function<void(const BestLists&)>& visit, Share share = {});

// A copy of some sparse rows on a device.
class PlacedRows {
 public:
  explicit PlacedRows(Device& device) : ids_(device), starts_(device), values_(device) {}

  // The view lasts until the next call.
  SparseView Place(const Rows& rows);

 private:
  Array<int> ids_;
  Array<int> starts_;
  Matrix values_;
};

}  // namespace paddle_mini
