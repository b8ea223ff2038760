#include "data/io/parts.h"

#include <atomic>
#include <cfenv>
#include <exception>
#include <vector>

#include "paddle_mini/base/progress.h"

namespace paddle_mini {

const CpuDevice& CallerOnly() {
  static const CpuDevice kDevice(1);
  return kDevice;
}

void ForEachPart(const CpuDevice& host, int count,
                 const std::function<void(int part, int worker)>& work) {
  const int workers = std::min(host.threads(), count);
  if (workers <= 1) {
    for (int part = 0; part < count; ++part) work(part, 0);
    return;
  }
  // ParallelFor flushes denormals, which would change what a number such as 1e-40 is read as.
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::atomic<int> next = 0;
  std::vector<std::exception_ptr> errors(count);
  const ProgressWatch* const watch = ProgressWatch::Current();
  constexpr int64_t kEnoughWorkForAll = int64_t{1} << 40;
  host.ParallelFor(workers, kEnoughWorkForAll, [&](int worker, int /*end*/) {
    const ProgressWatch::Helper helper(watch);
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&callers);
    for (int part = next++; part < count; part = next++) {
      try {
        work(part, worker);
      } catch (...) {
        errors[part] = std::current_exception();
        next = count;
      }
    }
    std::fesetenv(&own);
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace paddle_mini
