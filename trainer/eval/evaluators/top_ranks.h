#pragma once

#include "math/device.h"

namespace paddle_mini {

// For each row of scores, three terms: its NDCG where each relevant column gains 1, whether it has
// any such column, and whether it has none.
void PutNdcgOfRows(Device& device, int top_k, ConstMatrixView scores, SparseView relevant,
                   MatrixView terms);

}  // namespace paddle_mini
