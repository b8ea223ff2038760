#include "math/cpu/cpu_device.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "math/cpu/gemm.h"
#include "math/cpu/limits.h"
#include "math/cpu/thread_pool.h"

namespace paddle_mini {
namespace {

#ifdef PM_SHARE_EVERY_LOOP
constexpr int64_t kWorkPerThread = 1;  // So that small tests can look for races.
#else
// Handing a part to another thread costs about as much as touching this many values.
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

thread_local bool inside_part = false;

struct Loop {
  int64_t count;
  int parts;
  const void* body;
  void (*call)(const void*, int, int);

  void RunPart(int part) const {
    struct Inside {
      Inside() { inside_part = true; }
      ~Inside() { inside_part = false; }
    } const inside;
    [[maybe_unused]] const FlushDenormals flush;
    call(body, static_cast<int>(count * part / parts),
         static_cast<int>(count * (part + 1) / parts));
  }

  void RunTimed(CpuDevice::LoopTimes& times) const {
    double longest = 0;
    for (int part = 0; part < parts; ++part) {
      const auto start = std::chrono::steady_clock::now();
      RunPart(part);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      times.all_parts += taken.count();
      longest = std::max(longest, taken.count());
    }
    times.longest_parts += longest;
    ++times.loops;
  }
};

}  // namespace

CpuDevice::CpuDevice(int threads)
    : Device(Kind::kCpu), threads_(threads > 0 ? threads : cpu::UsableCores()) {
  if (threads_ > 1) pool_ = std::make_unique<cpu::ThreadPool>(threads_);
}

CpuDevice::~CpuDevice() = default;

int CpuDevice::threads() const { return threads_ == 1 || inside_part ? 1 : threads_; }

int CpuDevice::PartsFor(int64_t work) const {
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerThread, 1, threads()));
}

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
  const Loop loop{count, std::min(count, PartsFor(work)), body, call};
  if (loop.parts <= 1) {
    [[maybe_unused]] const FlushDenormals flush;
    return call(body, 0, count);
  }
  if (times_) return loop.RunTimed(*times_);
  const auto run = [](const void* state, int part) {
    static_cast<const Loop*>(state)->RunPart(part);
  };
  if (pool_->TryRun(loop.parts, {&loop, run})) return;
  for (int part = 0; part < loop.parts; ++part) loop.RunPart(part);
}

}  // namespace paddle_mini
