#pragma once

#include "math/device.h"

namespace paddle_mini {

// An exact search: every query's dot product with every candidate.
struct DotSearch {
  ConstMatrixView queries;
  ConstMatrixView candidates;
  SparseView excluded = {};  // If it has rows: those that each query skips, in order.
  ConstMatrixView factors =
      {};  // If there are any: what each candidate's scores are multiplied by.

  // The same for some of the queries.
  DotSearch Rows(int first, int count) const {
    DotSearch part = *this;
    part.queries = queries.Rows(first, count);
    if (excluded.rows > 0) {
      part.excluded.rows = count;
      part.excluded.row_starts += first;
    }
    return part;
  }
};

// Each query's `ids.cols` best candidates and their scores: best first, and the earliest of equals
// first. Places that are left over score -infinity. There must be that many candidates. On the CPU
// the scores are never stored, and a pair's does not depend on the threads or on the other queries.
void BestDots(Device& device, const DotSearch& search, View<int> ids, MatrixView scores);

// All the scores, with -infinity for the excluded.
void AllDots(Device& device, const DotSearch& search, MatrixView scores);

namespace cpu {

// One thread's part of BestDots. It leaves the best of some candidates as BestCandidates' heaps.
void BestDotsAmong(const DotSearch& search, int begin, int end, View<int> ids, MatrixView scores);

}  // namespace cpu
}  // namespace paddle_mini
