#pragma once

#include <stdexcept>
#include <type_traits>

#include "math/cpu/launch.h"
#include "math/device.h"
#include "math/scalar.h"

#ifdef __CUDACC__
#include "math/cuda/launch.cuh"
#endif

// The ways to run arithmetic on any device. A kernel is a struct of views and numbers with a
// PM_HOST_DEVICE call operator. Its items run in any order and at once, so no two may write the
// same value.

namespace paddle_mini {

// Asks the CPU for the start of a row that will soon be read. A GPU hides the wait by itself.
PM_HOST_DEVICE void Prefetch([[maybe_unused]] const float* row, [[maybe_unused]] int cols) {
#ifndef __CUDA_ARCH__
  for (int col = 0; col < Min(cols, 128); col += 16) __builtin_prefetch(row + col);
#endif
}

// The same for a row that will be written, which other cores then have to give up.
PM_HOST_DEVICE void PrefetchToWrite([[maybe_unused]] float* row, [[maybe_unused]] int cols) {
#ifndef __CUDA_ARCH__
  for (int col = 0; col < Min(cols, 128); col += 16) __builtin_prefetch(row + col, 1);
#endif
}

// One kernel may be compiled both with and without CUDA; the linker must not merge the two.
#ifdef __CUDACC__
inline namespace with_cuda {
#else
inline namespace without_cuda {
#endif

// How a GPU's threads are dealt out. math/cuda/launch.cuh has the details.
enum class GpuLayout { kElements, kRows, kLongRows, kColumns };

// For math/, where a few operations need a kernel of another shape on a GPU. Others use the
// launchers below, which run on any device.
template <GpuLayout kLayout, class Kernel>
void LaunchOnGpu([[maybe_unused]] Device& device, int items, [[maybe_unused]] int length,
                 [[maybe_unused]] const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  if (items == 0 || (kLayout == GpuLayout::kElements && length == 0)) return;
#if defined(__CUDACC__)
  if constexpr (kLayout == GpuLayout::kElements)
    cuda::LaunchElements(device, items, length, kernel);
  if constexpr (kLayout == GpuLayout::kRows) cuda::LaunchRows(device, items, kernel);
  if constexpr (kLayout == GpuLayout::kLongRows)
    cuda::LaunchLongRows(device, items, length, kernel);
  if constexpr (kLayout == GpuLayout::kColumns) cuda::LaunchColumns(device, items, length, kernel);
#elif defined(PM_CUDA_BUILD)
  static_assert(sizeof(Kernel) == 0,
                "This file launches a kernel, so nvcc has to compile it. See cmake/units.cmake.");
#else
  throw std::runtime_error("a layer was compiled without CUDA. Compile it with nvcc.");
#endif
}

// Calls kernel(row, col) for every element.
template <class Kernel>
void ForEachElement(Device& device, int rows, int cols, const Kernel& kernel) {
  if (rows == 0 || cols == 0) return;
  if (!device.is_host()) return LaunchOnGpu<GpuLayout::kElements>(device, rows, cols, kernel);
  cpu::RunLoop(device, rows, int64_t{rows} * cols, cpu::ElementLoop<Kernel>{kernel, cols});
}

// Calls kernel(row, lanes) for every row, where a row touches about `work` values. The lanes are a
// vector's on the CPU and a warp's threads on the GPU, and share out the loops within the row:
//   lanes.For(n, f)    f(i) for each i below n, in any order; an i always falls to the same lane;
//   lanes.Sum(n, f)    the sum of f(i), in f's type;
//   lanes.Max(n, f)    the largest f(i), ignoring NaN;
//   lanes.Once(f)      f(), once.
// Code outside these runs on every lane, so it may read and compute, but not write to memory.
template <class Kernel>
void ForEachRow(Device& device, int rows, int64_t work, const Kernel& kernel) {
  if (rows == 0) return;
  if (!device.is_host()) return LaunchOnGpu<GpuLayout::kRows>(device, rows, 0, kernel);
  cpu::RunLoop(device, rows, rows * work, cpu::RowLoop<Kernel>{kernel});
}

// As ForEachRow, for a kernel whose loops run over `length` values, which may be thousands. A GPU
// then gives each row a whole block of threads.
template <class Kernel>
void ForEachLongRow(Device& device, int rows, int length, int64_t work, const Kernel& kernel) {
  if (rows == 0) return;
  if (!device.is_host()) return LaunchOnGpu<GpuLayout::kLongRows>(device, rows, length, kernel);
  cpu::RunLoop(device, rows, rows * work, cpu::RowLoop<Kernel>{kernel});
}

}  // namespace with_cuda or without_cuda
}  // namespace paddle_mini
