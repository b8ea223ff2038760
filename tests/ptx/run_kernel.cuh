#pragma once

#include "math/cuda/runtime.h"
#include "tests/support/devices.h"

namespace paddle_mini {

struct Grid {
  dim3 blocks = 1;
  dim3 threads = 32;
  size_t shared_bytes = 0;
};

// Launches a kernel that is written in plain CUDA, and waits for it.
template <class... Parameters, class... Arguments>
void RunKernel(Device& gpu, Grid grid, void (*kernel)(Parameters...), Arguments... arguments) {
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, cuda::StreamOf(gpu)>>>(arguments...);
  cuda::Check(cudaGetLastError(), "a kernel launch");
  gpu.Wait();
}

}  // namespace paddle_mini
