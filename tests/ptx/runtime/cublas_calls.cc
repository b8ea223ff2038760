// The calls to cuBLAS that math/cuda/ makes.

#include <cublas_v2.h>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/runtime/plain_blas.h"
#include "tests/ptx/runtime/runtime.h"

namespace {

using paddle_mini::ColumnMajorProduct;
using paddle_mini::ptx::Fault;
using paddle_mini::ptx::Runtime;

// cuBLAS returns its errors, and leaves none for cudaGetLastError.
cublasStatus_t Call(const Runtime::Work& effect) {
  if (Runtime::Get().Call(effect) == cudaSuccess) return CUBLAS_STATUS_SUCCESS;
  Runtime::Get().TakeLastError();
  return CUBLAS_STATUS_EXECUTION_FAILED;
}

// Where the host keeps a column-major matrix.
float* LocateMatrix(const float* matrix, int rows, int cols, int leading) {
  if (leading < std::max(1, rows)) throw Fault("a leading dimension is too small");
  const size_t values = rows == 0 || cols == 0 ? 0 : size_t{1} * leading * (cols - 1) + rows;
  return reinterpret_cast<float*>(
      Runtime::Get().executor.memory().Locate(matrix, values * sizeof(float)));
}

void Multiply(ColumnMajorProduct p) {
  try {
    p.a = p.transpose_a ? LocateMatrix(p.a, p.k, p.m, p.lda) : LocateMatrix(p.a, p.m, p.k, p.lda);
    p.b = p.transpose_b ? LocateMatrix(p.b, p.n, p.k, p.ldb) : LocateMatrix(p.b, p.k, p.n, p.ldb);
    p.c = LocateMatrix(p.c, p.m, p.n, p.ldc);
  } catch (const Fault& fault) {
    throw Fault(std::string("a matrix product: ") + fault.what());
  }
  paddle_mini::ptx::PlainSgemm(p);
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return Runtime::Get().last_message();
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return Call([&] {
    *handle = reinterpret_cast<cublasHandle_t>(&Runtime::Get());
    ++Runtime::Get().record.live_handles;
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t /*handle*/) {
  --Runtime::Get().record.live_handles;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t /*stream*/) {
  return Call([] { Runtime::Get().record.blas_has_workspace = false; });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* /*memory*/, size_t /*bytes*/) {
  return Call([] { Runtime::Get().record.blas_has_workspace = true; });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  return Call([&] { Runtime::Get().record.tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH; });
}

cublasStatus_t cublasSgemm(cublasHandle_t /*handle*/, cublasOperation_t op_a,
                           cublasOperation_t op_b, int m, int n, int k, const float* alpha,
                           const float* a, int lda, const float* b, int ldb, const float* beta,
                           float* c, int ldc) {
  const ColumnMajorProduct product{
      op_a == CUBLAS_OP_T, op_b == CUBLAS_OP_T, m, n, k, a, lda, b, ldb, *beta, c, ldc};
  return Call([&] {
    if (*alpha != 1) throw Fault("the stand-in for cuBLAS needs an alpha of 1");
    Runtime::Get().record.counts.launches += !Runtime::Get().is_capturing();
    Runtime::Get().Queue([product] {
      if (!Runtime::Get().runs || Runtime::Get().runs("cublasSgemm")) Multiply(product);
    });
  });
}
