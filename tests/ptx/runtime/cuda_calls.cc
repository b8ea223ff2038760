// The calls to the CUDA runtime that math/cuda/ makes. All streams share one queue.

#include <cstring>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/runtime/runtime.h"

namespace {

using paddle_mini::ptx::DeviceMemory;
using paddle_mini::ptx::Fault;
using paddle_mini::ptx::Runtime;

constexpr size_t kMemoryBytes = size_t{2} << 30;

template <class Handle>
cudaError_t Make(Handle* handle, size_t bytes) {
  return Runtime::Get().CallOutsideStep("allocate", [&] {
    *handle = static_cast<Handle>(std::calloc(bytes, 1));
    ++Runtime::Get().record.live_handles;
  });
}

// Releasing never has a planted failure, so that a test can count what is left.
cudaError_t Release(void* handle) {
  std::free(handle);
  --Runtime::Get().record.live_handles;
  return cudaSuccess;
}

template <class Handle>
Handle NewGraph(Runtime::Graph graph) {
  ++Runtime::Get().record.live_handles;
  return reinterpret_cast<Handle>(
      new std::shared_ptr(std::make_shared<Runtime::Graph>(std::move(graph))));
}

// A queued replay shares its graph, which the host may destroy first.
std::shared_ptr<Runtime::Graph>& GraphOf(void* handle) {
  return *static_cast<std::shared_ptr<Runtime::Graph>*>(handle);
}

cudaError_t ReleaseGraph(void* handle) {
  delete &GraphOf(handle);
  return Release(nullptr);
}

// Where the host keeps one end of a copy.
void* Locate(const void* pointer, size_t bytes, bool is_on_device) {
  try {
    if (is_on_device) return Runtime::Get().executor.memory().Locate(pointer, bytes);
    if (DeviceMemory::IsDeviceAddress(reinterpret_cast<uint64_t>(pointer)))
      throw Fault("it takes the device's memory for the host's");
    return const_cast<void*>(pointer);
  } catch (const Fault& fault) {
    throw Fault(std::string("a copy or a fill: ") + fault.what());
  }
}

}  // namespace

cudaError_t cudaGetLastError() { return Runtime::Get().TakeLastError(); }
const char* cudaGetErrorString(cudaError_t /*error*/) { return Runtime::Get().last_message(); }

cudaError_t cudaGetDeviceCount(int* count) {
  return Runtime::Get().Call([&] { *count = 2; });
}

cudaError_t cudaSetDevice(int device) {
  return Runtime::Get().Call([&] { Runtime::Get().record.device = device; });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return Runtime::Get().Call([&] { *version = CUDART_VERSION; });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Runtime::Get().Call([&] { *free = *total = kMemoryBytes; });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (bytes > kMemoryBytes) return Runtime::Get().Fail(cudaErrorMemoryAllocation, "out of memory");
  return Runtime::Get().CallOutsideStep("allocate", [&] {
    *memory = reinterpret_cast<void*>(Runtime::Get().executor.memory().Allocate(bytes));
    ++Runtime::Get().record.counts.allocations;
    ++Runtime::Get().record.live_handles;
  });
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  Runtime::Get().executor.memory().Free(reinterpret_cast<uint64_t>(memory));
  return Release(nullptr);
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) { return Make(memory, bytes); }
cudaError_t cudaFreeHost(void* memory) { return Release(memory); }

// CUDA could record a copy to or from the host, but a replay would then use a stale host buffer.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  const bool uploads = kind == cudaMemcpyHostToDevice, downloads = kind == cudaMemcpyDeviceToHost;
  const auto queue = [&] {
    Runtime::Get().record.counts.uploads += uploads;
    Runtime::Get().record.counts.downloads += downloads;
    Runtime::Get().Queue([=] {
      if (bytes == 0) return;
      std::memcpy(Locate(to, bytes, !downloads), Locate(from, bytes, !uploads), bytes);
    });
  };
  if (!uploads && !downloads) return Runtime::Get().Call(queue);
  return Runtime::Get().CallOutsideStep(uploads ? "upload" : "download", queue);
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t /*stream*/) {
  return Runtime::Get().Call([&] {
    if (bytes > 0) Runtime::Get().Queue([=] { std::memset(Locate(to, bytes, true), byte, bytes); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return Make(stream, 1);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  Runtime::Get().CloseStream();
  return Release(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  const auto wait = [] { Runtime::Get().RunUntil(Runtime::Get().queued()); };
  ++Runtime::Get().record.counts.waits;
  const cudaError_t status = Runtime::Get().CallOutsideStep("wait", wait);
  // Even after a planted failure, no work may be left to use the host's memory.
  if (status == cudaErrorUnknown) Runtime::Get().Call(wait);
  return status;
}

// An event holds how much work was queued before it.
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return Make(event, sizeof(size_t));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return Release(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  return Runtime::Get().CallOutsideStep(
      "record an event", [&] { *reinterpret_cast<size_t*>(event) = Runtime::Get().queued(); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Runtime::Get().CallOutsideStep(
      "wait", [&] { Runtime::Get().RunUntil(*reinterpret_cast<size_t*>(event)); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  return Runtime::Get().CallOutsideStep("record another", [] { Runtime::Get().BeginCapture(); });
}

// The capture ends even if the call fails.
cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  *graph = nullptr;
  try {
    Runtime::Graph captured = Runtime::Get().EndCapture();
    return Runtime::Get().Call([&] { *graph = NewGraph<cudaGraph_t>(std::move(captured)); });
  } catch (const Fault& fault) {
    return Runtime::Get().Fail(cudaErrorStreamCaptureInvalidated, fault.what());
  }
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* replay, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return Runtime::Get().Call([&] { *replay = NewGraph<cudaGraphExec_t>(*GraphOf(graph)); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return ReleaseGraph(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) { return ReleaseGraph(replay); }

cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t /*stream*/) {
  return Runtime::Get().CallOutsideStep("replay another", [&] {
    ++Runtime::Get().record.counts.replays;
    Runtime::Get().Queue([graph = GraphOf(replay)] {
      for (const Runtime::Work& work : *graph) work();
    });
  });
}
