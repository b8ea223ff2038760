#pragma once

#include <span>

#include "tests/ptx/executor/device_memory.h"
#include "tests/ptx/executor/kernel.h"

// What an instruction can read and change.

namespace paddle_mini::ptx {

// Where a space's addresses begin among generic ones. Those of global memory are generic already.
constexpr uint64_t WindowOf(Space space) {
  return space == Space::kGlobal ? 0 : uint64_t{1} << 61 | static_cast<uint64_t>(space) << 32;
}

struct BlockState {
  DeviceMemory& global;
  RaceDetector& races;
  std::span<std::byte> parameters;
  int threads;
  size_t local_bytes;                 // Of one thread.
  std::vector<std::byte> local = {};  // Of each thread in turn.
  Region shared = {};
  int votes = 0;       // The threads that brought a true predicate to the present barrier.
  int64_t values = 0;  // For LaunchCounts.
};

struct WarpState {
  BlockState& block;
  Register* registers;
  int first_thread;
};

}  // namespace paddle_mini::ptx
