#pragma once

#include <stdexcept>
#include <type_traits>

#include "math/cpu/launch.h"
#include "math/device.h"
#include "math/scalar.h"

#ifdef __CUDACC__
#include "math/cuda/launch.cuh"
#endif

// The two ways to run arithmetic on any device. A kernel is a struct of views and numbers with a
// PM_HOST_DEVICE call operator. Its items run in any order and at once, so no two may write the
// same value.

namespace paddle_mini {

// Asks the CPU for the start of a row that will soon be read. A GPU hides the wait by itself.
PM_HOST_DEVICE void Prefetch([[maybe_unused]] const float* row, [[maybe_unused]] int cols) {
#ifndef __CUDA_ARCH__
  for (int col = 0; col < Min(cols, 128); col += 16) __builtin_prefetch(row + col);
#endif
}

// One kernel may be compiled both with and without CUDA; the linker must not merge the two.
#ifdef __CUDACC__
inline namespace with_cuda {
#else
inline namespace without_cuda {
namespace cuda {

template <class... Ignored>
void Launch(const Ignored&...) {

#ifdef PM_CUDA_BUILD
  static_assert(sizeof...(Ignored) == 0,
                "This file launches a kernel, so nvcc has to compile it. See cmake/units.cmake.");
#endif
  throw std::runtime_error("a layer was compiled without CUDA. Compile it with nvcc.");
}

}  // namespace cuda
#endif

// Calls kernel(row, col) for every element.
template <class Kernel>
void ForEachElement(Device& device, int rows, int cols, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  if (rows == 0 || cols == 0) return;
  if (!device.is_host()) return cuda::Launch(device, rows, cols, kernel);
  cpu::RunLoop(device, rows, int64_t{rows} * cols, cpu::ElementLoop<Kernel>{kernel, cols});
}

// Calls kernel(row, lanes) for every row, where a row touches about `work` values. The lanes are a
// vector's on the CPU and a warp's threads on the GPU, and share out the loops within the row:
//   lanes.For(n, f)    f(i) for each i below n, in any order; an i always falls to the same lane;
//   lanes.Sum(n, f)    the sum of f(i), in f's type;
//   lanes.Max(n, f)    the largest f(i), passing over NaN;
//   lanes.Once(f)      f(), once.
// Code outside these runs on every lane, so it may read and compute, but not write to memory.
template <class Kernel>
void ForEachRow(Device& device, int rows, int64_t work, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  if (rows == 0) return;
  if (!device.is_host()) return cuda::Launch(device, rows, kernel);
  cpu::RunLoop(device, rows, rows * work, cpu::RowLoop<Kernel>{kernel});
}

}  // namespace with_cuda or without_cuda
}  // namespace paddle_mini
