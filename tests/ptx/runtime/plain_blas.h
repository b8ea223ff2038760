#pragma once

#include <vector>

#include "math/column_major.h"

namespace paddle_mini::ptx {

// sgemm as the BLAS standard defines it, with sums in double precision.
inline void PlainSgemm(const ColumnMajorProduct& p) {
  // With op(a) packed by columns, the inner loop vectorises.
  std::vector<float> a(int64_t{p.m} * p.k);
  for (int64_t l = 0; l < p.k; ++l) {
    for (int64_t i = 0; i < p.m; ++i)
      a[i + l * p.m] = p.transpose_a ? p.a[l + i * p.lda] : p.a[i + l * p.lda];
  }
  std::vector<double> sums(p.m);
  for (int64_t j = 0; j < p.n; ++j) {
    for (int i = 0; i < p.m; ++i) sums[i] = p.beta == 0 ? 0 : p.beta * p.c[i + j * p.ldc];
    for (int64_t l = 0; l < p.k; ++l) {
      const double factor = p.transpose_b ? p.b[j + l * p.ldb] : p.b[l + j * p.ldb];
#pragma omp simd
      for (int i = 0; i < p.m; ++i) sums[i] += a[i + l * p.m] * factor;
    }
    for (int i = 0; i < p.m; ++i) p.c[i + j * p.ldc] = static_cast<float>(sums[i]);
  }
}

}  // namespace paddle_mini::ptx
