#include "math/cpu/cpu_device.h"

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "math/cpu/gemm.h"
#include "math/cpu/memory_limit.h"

namespace paddle_mini {
namespace {

#ifdef PM_SHARE_EVERY_LOOP
constexpr int64_t kWorkPerThread = 1;  // So that small tests can look for races.
#else
// Waking a thread costs about as much as touching this many values.
constexpr int64_t kWorkPerThread = 8192;
#endif
constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

// Optimiser state decays into denormals, which x86 handles a hundred times more slowly. The mode is
// put back afterwards, because the thread may belong to a host program.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

CpuDevice::CpuDevice(int threads)
    : Device(Kind::kCpu), threads_(threads > 0 ? threads : omp_get_max_threads()) {}

void* CpuDevice::Allocate(size_t bytes) {
  // Rows of a large table are read at random, and with small pages each read misses the TLB.
  const bool large = bytes >= kHugePage;
  // Under a control group this would succeed, and the process be killed when it used the memory.
  if (large && bytes > MemoryBytes()) throw std::bad_alloc();
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void CpuDevice::Free(void* memory) noexcept { std::free(memory); }

size_t CpuDevice::MemoryBytes() const { return cpu::MemoryLimit(); }

void CpuDevice::Copy(void* to, const void* from, size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void CpuDevice::FillBytes(void* to, uint8_t byte, size_t bytes) {
  if (bytes > 0) std::memset(to, byte, bytes);
}

void CpuDevice::Multiply(const Product& product) { cpu::Gemm(*this, product); }

void CpuDevice::RunRanges(int count, int64_t work, const void* body,
                          void (*call)(const void*, int, int)) const {
  const int64_t parts = std::min<int64_t>({threads_, count, work / kWorkPerThread});
  if (parts <= 1) {
    [[maybe_unused]] const FlushDenormals flush;
    call(body, 0, count);
    return;
  }
  // The team keeps its size, since OpenMP ends and restarts threads when that changes.
#pragma omp parallel for num_threads(threads_) schedule(static, 1)
  for (int64_t part = 0; part < parts; ++part) {
    [[maybe_unused]] const FlushDenormals flush;
    call(body, static_cast<int>(count * part / parts),
         static_cast<int>(count * (part + 1) / parts));
  }
}

}  // namespace paddle_mini
