#pragma once

#include "math/cuda/runtime.h"
#include "math/cuda/team_lanes.cuh"

// Runs the kernels of math/launch.h on a GPU: a thread for each element, a warp for each row, a
// block for each long row, or a block for a few neighbouring columns.

namespace paddle_mini::cuda {

constexpr int kBlockThreads = 4 * kWarpSize;
constexpr int64_t kMostBlocks = 1 << 20;

// A lane's stores and loads may alias, so each turn of its loop waits for memory. Teams are sized
// to keep the turns this few.
constexpr int kValuesPerLane = 4;

// Memory is read in sectors of this many floats.
constexpr int kColumnsPerBlock = 8;

__device__ inline int64_t ThreadInGrid() {
  return int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}
__device__ inline int64_t ThreadsInGrid() { return int64_t{gridDim.x} * kBlockThreads; }

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    RunElements(Kernel kernel, int64_t count, int cols) {
#pragma unroll 1
  for (int64_t i = ThreadInGrid(); i < count; i += ThreadsInGrid()) {
    kernel(static_cast<int>(i / cols), static_cast<int>(i % cols));
  }
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads) RunRows(Kernel kernel, int rows) {
  const TeamLanes<Warp> lanes(Warp{static_cast<int>(threadIdx.x % kWarpSize)});
#pragma unroll 1
  for (int64_t row = ThreadInGrid() / kWarpSize; row < rows; row += ThreadsInGrid() / kWarpSize) {
    kernel(static_cast<int>(row), lanes);
  }
}

// A team past the last item repeats it without writing, as every thread has to reach each barrier.
template <int kItems, class Kernel>
__global__ void __launch_bounds__(kMostBlockThreads) RunBlocks(Kernel kernel, int items) {
  __shared__ uint64_t exchange[kMostBlockThreads / kWarpSize * kItems];
  const auto thread = static_cast<int>(threadIdx.x);
  const int64_t item = int64_t{blockIdx.x} * kItems + thread % kItems;
  const BlockTeam<kItems> team{thread, static_cast<int>(blockDim.x), kItems == 1 || item < items,
                               exchange};
  kernel(static_cast<int>(Min<int64_t>(item, items - 1)), TeamLanes(team));
}

inline unsigned BlocksFor(int64_t threads) {
  return static_cast<unsigned>(Min((threads + kBlockThreads - 1) / kBlockThreads, kMostBlocks));
}

template <class Kernel>
void LaunchElements(Device& device, int rows, int cols, const Kernel& kernel) {
  const int64_t count = int64_t{rows} * cols;
  RunElements<<<BlocksFor(count), kBlockThreads, 0, StreamOf(device)>>>(kernel, count, cols);
  Check(cudaGetLastError(), "a kernel launch");
}

template <class Kernel>
void LaunchRows(Device& device, int rows, const Kernel& kernel) {
  RunRows<<<BlocksFor(int64_t{rows} * kWarpSize), kBlockThreads, 0, StreamOf(device)>>>(kernel,
                                                                                        rows);
  Check(cudaGetLastError(), "a kernel launch");
}

template <int kItems, class Kernel>
void LaunchBlocks(Device& device, int items, int length, const Kernel& kernel) {
  int threads = kWarpSize;
  while (threads < kMostBlockThreads && threads / kItems * kValuesPerLane < length) threads *= 2;
  RunBlocks<kItems><<<(items - 1) / kItems + 1, threads, 0, StreamOf(device)>>>(kernel, items);
  Check(cudaGetLastError(), "a kernel launch");
}

template <class Kernel>
void LaunchLongRows(Device& device, int rows, int length, const Kernel& kernel) {
  if (length <= kWarpSize * kValuesPerLane) return LaunchRows(device, rows, kernel);
  LaunchBlocks<1>(device, rows, length, kernel);
}

// All columns of a block share its barriers, so the kernel's branches may not depend on the column.
template <class Kernel>
void LaunchColumns(Device& device, int cols, int length, const Kernel& kernel) {
  if (cols < kColumnsPerBlock) return LaunchBlocks<1>(device, cols, length, kernel);
  LaunchBlocks<kColumnsPerBlock>(device, cols, length, kernel);
}

}  // namespace paddle_mini::cuda
