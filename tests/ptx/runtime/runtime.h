#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/ptx/executor/executor.h"

namespace paddle_mini::ptx {

// The state behind the stand-ins for the CUDA runtime and cuBLAS. It is as lazy as CUDA may be:
// queued work runs only once the host waits for it. It proves nothing about NVIDIA's libraries.
class Runtime {
 public:
  using Work = std::function<void()>;
  using Graph = std::vector<Work>;

  // What the host has done. A test may reset this while no device is open.
  struct Record {
    CallCounts counts;
    int live_handles = 0;
    size_t finished = 0;  // Pieces of work that have run.
    bool blas_has_workspace = false;
    bool tf32 = false;
    int device = -1;
    int calls = 0;
    int failing_call = -1;  // This call, counted from 0, reports an error.
  };

  static Runtime& Get();

  Record record;
  Executor executor;
  LaunchCounts last_launch;
  // If set, these choose by name the kernels and products that run, and see the kernels' counts.
  std::function<bool(const std::string&)> runs;
  std::function<void(const LaunchCounts&)> after_launch;

  // Makes a call that takes effect at once. A Fault becomes its error.
  cudaError_t Call(const Work& effect);
  // The same, for a call that would `action`, which a recorded step may not do.
  cudaError_t CallOutsideStep(const char* action, const Work& effect);

  // Adds to the stream, or to the graph that is being captured.
  void Queue(Work work);
  size_t queued() const { return record.finished + queue_.size(); }
  // After a fault no more work runs, and every wait throws it again until the stream is closed.
  void RunUntil(size_t count);
  void CloseStream();

  bool is_capturing() const { return capture_.has_value(); }
  void BeginCapture();
  Graph EndCapture();

  cudaError_t Fail(cudaError_t error, std::string message);
  cudaError_t TakeLastError();
  const char* last_message() const { return last_message_.c_str(); }

 private:
  std::deque<Work> queue_;
  std::optional<Graph> capture_;
  std::string capture_fault_;
  std::string stream_fault_;
  cudaError_t last_error_ = cudaSuccess;
  std::string last_message_;
};

}  // namespace paddle_mini::ptx
