#pragma once

#include <random>
#include <vector>

#include "tests/ptx/counts.h"
#include "tests/ptx/executor/device_memory.h"
#include "tests/ptx/executor/kernel.h"

namespace paddle_mini::ptx {

using Extent = std::array<uint32_t, 3>;

inline int64_t Volume(Extent extent) { return int64_t{extent[0]} * extent[1] * extent[2]; }

struct Launch {
  const Kernel* kernel;
  Extent grid;
  Extent block;
  size_t dynamic_shared_bytes;
  std::vector<std::byte> parameters;
};

// Runs kernels on the CPU: a block at a time, and in each a warp at a time from one block barrier
// to the next. Both go in a shuffled order, which is the same in every run of a program.
class Executor {
 public:
  DeviceMemory& memory() { return memory_; }

  // Throws a Fault that says where the kernel went wrong.
  LaunchCounts Run(const Launch& launch);

 private:
  DeviceMemory memory_;
  RaceDetector races_;
  std::vector<Register> registers_;
  std::minstd_rand random_;
};

}  // namespace paddle_mini::ptx
