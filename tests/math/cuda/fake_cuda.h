#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

// A stand-in for the calls that math/cuda/ makes, to test the logic around them with no GPU. It is
// as lazy as CUDA may be: queued work runs only once the host waits for it. It proves nothing about
// NVIDIA's libraries.

struct FakeCuda {
  using Work = std::function<void()>;

  std::deque<Work> queue;
  std::vector<Work>* capture = nullptr;
  size_t finished = 0;  // Pieces of work that have run.
  int stream_waits = 0;
  int graph_launches = 0;
  int live_handles = 0;
  bool blas_has_workspace = false;
  bool tf32 = false;
  int device = -1;

  int calls = 0;
  int failing_call = -1;  // This call, counted from 0, reports an error.
};

extern FakeCuda fake_cuda;
