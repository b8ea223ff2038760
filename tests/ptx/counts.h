#pragma once

#include <cstdint>
#include <string>

// What a test can ask of the stand-in for CUDA. This header needs none of NVIDIA's.

namespace paddle_mini::ptx {

// Whether this program is linked with the stand-in, so that OpenGpu gives a device that runs PTX.
bool IsLinked();

// The calls that the host has made since the program began.
struct CallCounts {
  int allocations = 0;
  int uploads = 0;
  int downloads = 0;
  int waits = 0;     // For the whole stream.
  int launches = 0;  // Of kernels and products that were not part of a graph.
  int replays = 0;   // Of graphs.
};

CallCounts Calls();

// What one launch of a kernel did. These are counts of PTX, and not times.
struct LaunchCounts {
  std::string kernel;
  int64_t warps = 0;
  int64_t instructions = 0;     // Of the lane that ran the most.
  int64_t dependent_loads = 0;  // The longest chain, as executor/load_chain.h defines it.
  // Read from or written to global memory. Neighbouring lanes with one address count once.
  int64_t values = 0;
};

// The kernel that ran last. Work runs only once the host waits for it, so wait first.
LaunchCounts LastLaunch();

}  // namespace paddle_mini::ptx
