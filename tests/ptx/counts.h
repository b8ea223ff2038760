#pragma once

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

}  // namespace paddle_mini::ptx
