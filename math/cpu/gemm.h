#pragma once

#include "math/cpu/cpu_device.h"

namespace paddle_mini::cpu {

// Shares a product among the device's threads, each of which picks the quickest kernel.
void Gemm(const CpuDevice& device, const Product& product);

// One thread's product, of depth 1 or more. It allocates nothing, and sums each value in order of
// depth, so a row's result does not depend on the other rows of its batch.
void SmallGemm(const Product& product);

// The same, and with the same sums if `b` is finite, for an `a` that has many zeros. It does
// nothing and returns false where it would not be quicker.
bool TrySkippingGemm(const Product& product);

// Overwrites `to` with the transpose of `from`, on one thread.
void Transpose(ConstMatrixView from, MatrixView to);

// The part of a product that makes some rows or columns of `c`, or adds some terms of every sum.
inline Product RowsOf(Product p, int first, int count) {
  p.a = p.transpose_a ? p.a.Cols(first, count) : p.a.Rows(first, count);
  p.c = p.c.Rows(first, count);
  return p;
}

inline Product ColsOf(Product p, int first, int count) {
  p.b = p.transpose_b ? p.b.Rows(first, count) : p.b.Cols(first, count);
  p.c = p.c.Cols(first, count);
  return p;
}

inline Product DepthOf(Product p, int first, int count) {
  p.a = p.transpose_a ? p.a.Rows(first, count) : p.a.Cols(first, count);
  p.b = p.transpose_b ? p.b.Cols(first, count) : p.b.Rows(first, count);
  p.add = p.add || first > 0;
  return p;
}

}  // namespace paddle_mini::cpu
