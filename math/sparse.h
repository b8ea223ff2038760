#pragma once

#include "math/gradient.h"
#include "math/random.h"

// Products with sparse rows. `table` has a row for each column of `sparse`; `dense` has a row for
// each of its rows. The cost of each follows the number of entries, not the size of the table.

namespace paddle_mini {

// out = sparse table, or out += sparse table.
void PutProduct(Device& device, SparseView sparse, ConstMatrixView table, Gradient::Target out);

// table += sparseᵀ dense. With `slots`, row i of the result is kept in row slots[i] of `table`.
// The CPU adds in order of entries; a GPU in any order.
void AddTransposedProduct(Device& device, SparseView sparse, ConstMatrixView dense,
                          MatrixView table, const int* slots = nullptr);

// out[entry] += the dot product of the entry's row of `dense` and the table row that it names.
void AddSampledProduct(Device& device, SparseView pattern, ConstMatrixView dense,
                       ConstMatrixView table, float* out);

// Writes the rows out in full. Repeated entries add up.
void Densify(Device& device, SparseView sparse, MatrixView out);

// Sets the places in `out` that the entries name.
void SetEntries(Device& device, SparseView entries, float value, MatrixView out);

// One id from each row, or -1 if it has none: a random one under `*key`, or with no key the first.
void DrawIds(Device& device, SparseView sparse, const uint64_t* key, RowNumbers numbers,
             View<int> out);

// Writes each row's one id as a number.
void IdsToNumbers(Device& device, const int* ids, MatrixView out);

// Copies one id a row with 0 in place of each -1, and zeroes the `factors` of those rows.
void MaskMissingIds(Device& device, const int* ids, View<int> out, MatrixView factors);

}  // namespace paddle_mini
