#include "tests/math/cuda/fake_cuda.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstring>

#include "tests/support/plain_blas.h"

FakeCuda fake_cuda;

namespace {

using Graph = std::vector<FakeCuda::Work>;

bool Fails() { return fake_cuda.calls++ == fake_cuda.failing_call; }

cudaError_t Call(bool allowed_in_capture, const FakeCuda::Work& effect) {
  if (fake_cuda.capture && !allowed_in_capture) return cudaErrorStreamCaptureUnsupported;
  if (Fails()) return cudaErrorUnknown;
  effect();
  return cudaSuccess;
}

cudaError_t Queue(const FakeCuda::Work& work) {
  return Call(true, [&] {
    fake_cuda.capture ? fake_cuda.capture->push_back(work) : fake_cuda.queue.push_back(work);
  });
}

void RunUntil(size_t count) {
  for (; fake_cuda.finished < count; ++fake_cuda.finished) {
    fake_cuda.queue.front()();
    fake_cuda.queue.pop_front();
  }
}

size_t Queued() { return fake_cuda.finished + fake_cuda.queue.size(); }

// Releasing always succeeds, so that a test can count what is left.
template <class Handle>
cudaError_t Make(Handle* handle, size_t bytes) {
  return Call(false, [&] {
    *handle = static_cast<Handle>(std::calloc(bytes, 1));
    ++fake_cuda.live_handles;
  });
}

cudaError_t Release(void* handle) {
  std::free(handle);
  --fake_cuda.live_handles;
  return cudaSuccess;
}

cudaError_t ReleaseGraph(void* graph) {
  delete static_cast<Graph*>(graph);
  return Release(nullptr);
}

cublasStatus_t Blas(cudaError_t status) {
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "a fake failure"; }
const char* cublasGetStatusString(cublasStatus_t) { return "a fake failure"; }
cudaError_t cudaGetDeviceCount(int* count) {
  return Call(true, [&] { *count = 2; });
}
cudaError_t cudaSetDevice(int device) {
  return Call(false, [&] { fake_cuda.device = device; });
}
cudaError_t cudaDriverGetVersion(int* version) {
  return Call(true, [&] { *version = 13000; });
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Call(true, [&] { *free = *total = 1 << 30; });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return bytes > 1 << 30 ? cudaErrorMemoryAllocation : Make(memory, bytes);
}
cudaError_t cudaFree(void* memory) { return Release(memory); }
cudaError_t cudaMallocHost(void** memory, size_t bytes) { return Make(memory, bytes); }
cudaError_t cudaFreeHost(void* memory) { return Release(memory); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  return Queue([=] { std::memcpy(to, from, bytes); });
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) {
  return Queue([=] { std::memset(to, byte, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return Make(stream, 1); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Release(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) {
  ++fake_cuda.stream_waits;
  RunUntil(Queued());
  return Call(false, [] {});
}

// An event holds how much work was queued before it.
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return Make(event, sizeof(size_t));
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return Release(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return Call(false, [&] { *reinterpret_cast<size_t*>(event) = Queued(); });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Call(false, [&] { RunUntil(*reinterpret_cast<size_t*>(event)); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  return Call(false, [] { fake_cuda.capture = new Graph; });
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  *graph = reinterpret_cast<cudaGraph_t>(fake_cuda.capture);
  fake_cuda.capture = nullptr;
  ++fake_cuda.live_handles;
  return Call(true, [] {});
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* replay, cudaGraph_t graph,
                                          unsigned long long) {
  return Call(false, [&] {
    *replay = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
    ++fake_cuda.live_handles;
  });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return ReleaseGraph(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) { return ReleaseGraph(replay); }
cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t) {
  ++fake_cuda.graph_launches;
  return Queue([graph = *reinterpret_cast<Graph*>(replay)] {
    for (const FakeCuda::Work& work : graph) work();
  });
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return Blas(Make(handle, 1)); }
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return Blas(Release(handle)); }
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return Blas(Call(true, [] { fake_cuda.blas_has_workspace = false; }));
}
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) {
  return Blas(Call(true, [] { fake_cuda.blas_has_workspace = true; }));
}
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
  return Blas(Call(true, [&] { fake_cuda.tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH; }));
}
cublasStatus_t cublasSgemm(cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                           int n, int k, const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c, int ldc) {
  if (*alpha != 1) return CUBLAS_STATUS_NOT_SUPPORTED;
  const paddle_mini::ColumnMajorProduct product{
      op_a == CUBLAS_OP_T, op_b == CUBLAS_OP_T, m, n, k, a, lda, b, ldb, *beta, c, ldc};
  return Blas(Queue([=] { PlainSgemm(product); }));
}
