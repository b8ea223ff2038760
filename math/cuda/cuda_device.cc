#include <cublas_v2.h>

#include <cstdio>
#include <stdexcept>
#include <string>

#include "math/column_major.h"
#include "math/cuda/staging.h"
#include "math/gpu.h"
#include "math/step_cache.h"

namespace paddle_mini::cuda {
namespace {

// What NVIDIA recommends for Hopper, and more than earlier GPUs need.
constexpr size_t kBlasWorkspaceBytes = size_t{32} << 20;

void CheckBlas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLAS failed in ") + call + ": " +
                           cublasGetStatusString(status) + ".");
}

struct DestroyBlas {
  void operator()(cublasHandle_t handle) const {
    if (cublasDestroy(handle) != CUBLAS_STATUS_SUCCESS)
      std::fputs("cuBLAS failed in cublasDestroy.\n", stderr);
  }
};

Owned<cudaStream_t, cudaStreamDestroy> NewStream() {
  cudaStream_t stream = nullptr;
  PM_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Owned<cudaStream_t, cudaStreamDestroy>(stream);
}

void* NewMemory(size_t bytes) {
  void* memory = nullptr;
  PM_CUDA_CHECK(cudaMalloc(&memory, bytes));
  return memory;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(bool tf32)
      : Device(Kind::kCuda),
        stream_(NewStream()),
        staging_(stream()),
        blas_workspace_(NewMemory(kBlasWorkspaceBytes)) {
    cublasHandle_t blas = nullptr;
    CheckBlas(cublasCreate(&blas), "cublasCreate");
    blas_.reset(blas);
    CheckBlas(cublasSetStream(blas, stream()), "cublasSetStream");
    // With its own workspace cuBLAS allocates nothing inside a graph. Setting a stream undoes this.
    CheckBlas(cublasSetWorkspace(blas, blas_workspace_.get(), kBlasWorkspaceBytes),
              "cublasSetWorkspace");
    CheckBlas(cublasSetMathMode(blas, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
              "cublasSetMathMode");
  }

  ~CudaDevice() override { Report(cudaStreamSynchronize(stream()), "the last work"); }

  cudaStream_t stream() const { return stream_.get(); }

  void* Allocate(size_t bytes) override {
    void* memory = NewMemory(bytes);
    steps_.OnAllocate(memory);
    return memory;
  }

  // Queued work may still use the memory, and cudaFree does not promise to wait for it.
  void Free(void* memory) noexcept override {
    Report(cudaStreamSynchronize(stream()), "the work before cudaFree");
    steps_.OnFree(memory);
    Report(cudaFree(memory), "cudaFree");
  }

  size_t MemoryBytes() const override {
    size_t free = 0, total = 0;
    PM_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return total;
  }

  void Upload(void* to, const void* from, size_t bytes) override {
    staging_.Upload(to, from, bytes);
  }

  void Download(void* to, const void* from, size_t bytes) override {
    PM_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()));
    Wait();
  }

  void Copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0)
      PM_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()));
  }

  void FillBytes(void* to, uint8_t byte, size_t bytes) override {
    if (bytes > 0) PM_CUDA_CHECK(cudaMemsetAsync(to, byte, bytes, stream()));
  }

  void Multiply(const Product& product) override {
    if (product.c.size() == 0) return;
    const ColumnMajorProduct p = ToColumnMajor(product);
    const float one = 1;  // Scalars on the host are read before the call returns, in a capture too.
    CheckBlas(cublasSgemm(blas_.get(), p.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                          p.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, p.m, p.n, p.k, &one, p.a,
                          p.lda, p.b, p.ldb, &p.beta, p.c, p.ldc),
              "cublasSgemm");
  }

  void Wait() override { PM_CUDA_CHECK(cudaStreamSynchronize(stream())); }

  void RunStep(const void* owner, std::span<const int> shapes,
               const std::function<void()>& step) override {
    const Replay* replay = steps_.Find(owner, shapes, [&] { return Record(step); });
    replay ? PM_CUDA_CHECK(cudaGraphLaunch(replay->get(), stream())) : step();
  }

 private:
  using Replay = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

  // Work that is captured does not run.
  Replay Record(const std::function<void()>& step) {
    PM_CUDA_CHECK(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal));
    std::exception_ptr failure;
    try {
      step();
    } catch (...) {
      failure = std::current_exception();  // The stream has to leave capture mode first.
    }
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream(), &captured);
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
    if (failure) std::rethrow_exception(failure);
    Check(status, "cudaStreamEndCapture");
    cudaGraphExec_t replay = nullptr;
    PM_CUDA_CHECK(cudaGraphInstantiateWithFlags(&replay, graph.get(), 0));
    return Replay(replay);
  }

  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Staging staging_;
  Owned<void*, cudaFree> blas_workspace_;
  std::unique_ptr<std::remove_pointer_t<cublasHandle_t>, DestroyBlas> blas_;
  StepCache<Replay> steps_;
};

}  // namespace

cudaStream_t StreamOf(Device& device) { return static_cast<CudaDevice&>(device).stream(); }

}  // namespace paddle_mini::cuda

std::unique_ptr<paddle_mini::Device> paddle_mini::OpenGpu(bool tf32, int index) {
  int count = 0, driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) {
    PM_CUDA_CHECK(cudaSetDevice(index % count));
    return std::make_unique<cuda::CudaDevice>(tf32);
  }
  // With no driver at all, CUDA's own message says that it is too old.
  const bool has_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0;
  throw std::runtime_error(
      std::string("there is no GPU to use: ") +
      (has_driver ? cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status)
                  : "no NVIDIA driver is installed") +
      ". Check `nvidia-smi`, or run on the CPU.");
}
