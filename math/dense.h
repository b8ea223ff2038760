#pragma once

#include "math/gradient.h"
#include "math/matrix.h"
#include "math/random.h"

namespace paddle_mini {

// out = value, or out += value.
void PutConstant(Device& device, float value, Gradient::Target out);

// out = factor * in, or out += factor * in.
void PutScaled(Device& device, float factor, ConstMatrixView in, Gradient::Target out);

// out = a * b element by element, or out += that.
void PutElementProduct(Device& device, ConstMatrixView a, ConstMatrixView b, Gradient::Target out);

// out(row) = factor * the dot product of that row of a and of b.
void RowDots(Device& device, float factor, ConstMatrixView a, ConstMatrixView b, MatrixView out);

// out = each row of `in` times that row's factor, or out += that.
void PutScaledRows(Device& device, ConstMatrixView factors, ConstMatrixView in,
                   Gradient::Target out);

// Clamps each value to plus or minus `limit`.
void ClampValues(Device& device, float limit, MatrixView values);

// Zeroes each value with chance `rate`, and multiplies the others by `factor`. The same `*key` and
// `stream` zero the same ones.
void Dropout(Device& device, float rate, const uint64_t* key, uint64_t stream, ConstMatrixView in,
             MatrixView out, RowNumbers numbers = {}, float factor = 1);

// The sum of each column, into one row.
void PutColumnSums(Device& device, ConstMatrixView in, Gradient::Target out);

// totals[col] += factor * the sum of that column, in double precision.
void AddColumnTotals(Device& device, double factor, ConstMatrixView in, double* totals);

// The columns of each row's `ids.cols` largest values, best first and the earliest of equals first,
// with those values. That many must exist.
void TopK(Device& device, ConstMatrixView in, View<int> ids, MatrixView values);

// Puts a candidate into a best-first list whose last entry it beats. Call it on one lane.
PM_HOST_DEVICE void InsertRanked(int id, float value, int* ids, float* values, int length) {
  int place = length - 1;
  for (; place > 0; --place) {
    const bool ahead = value > values[place - 1] ||
                       (value == values[place - 1] && id < ids[place - 1]) || ids[place - 1] < 0;
    if (!ahead) break;
    ids[place] = ids[place - 1];
    values[place] = values[place - 1];
  }
  ids[place] = id;
  values[place] = value;
}

}  // namespace paddle_mini
