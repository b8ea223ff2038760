#pragma once

#include "math/scalar.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// Each row's most likely classes. Where there are more classes than top_k it lists one extra, which
// reveals a tie for the last place.
struct TopClasses {
  int top_k;
  View<const int> ids;
  ConstMatrixView probabilities;

  // From 0, or -1 if the class is not among the top_k. A tie for the last place does not count.
  PM_HOST_DEVICE int PlaceOf(int row, int id) const {
    const float bar = ids.cols > top_k ? probabilities(row, top_k) : -1;
    int place = -1;
    for (int i = 0; i < ids.cols; ++i)
      place = ids(row, i) == id && probabilities(row, i) > bar ? i : place;
    return place;
  }
};

// The result is stored in `ids` and `probabilities`.
inline TopClasses FindTopClasses(const ClassScorer& scorer, LayerCall& call, int rows, int top_k,
                                 Array<int>& ids, Matrix& probabilities) {
  const int listed = std::min(top_k, scorer.num_classes() - 1) + 1;
  scorer.ScoreTop(call, ids.Resize(rows, listed), probabilities.Resize(rows, listed));
  return {top_k, ids.view(), probabilities.view()};
}

}  // namespace paddle_mini
