#pragma once

#include <algorithm>
#include <functional>

#include "math/cpu/cpu_device.h"

// Sharing host work among a run's threads, with the outcome that a plain loop would have.

namespace paddle_mini {

// A device that keeps all work on the calling thread.
const CpuDevice& CallerOnly();

// Calls work(part, worker) for each part below `count`, handing them out in order as threads come
// free. `worker` is below host.threads(), and no two calls have the same one at once. If parts
// throw, this throws what the lowest did, and all parts below that one have run.
void ForEachPart(const CpuDevice& host, int count,
                 const std::function<void(int part, int worker)>& work);

// Consecutive ranges that cover some rows: one for each thread that has enough to do.
class RowRanges {
 public:
  // `bytes` is about how much memory the whole job goes through.
  RowRanges(const CpuDevice& host, int rows, size_t bytes)
      : host_(host),
        rows_(rows),
        count_(std::max(1, static_cast<int>(std::min<size_t>(bytes / kLeastBytes,
                                                             std::min(host.threads(), rows))))) {}

  int count() const { return count_; }

  // Calls work(index of the range, its first row, its end), as ForEachPart does.
  void ForEach(const auto& work) const {
    if (count_ == 1) return work(0, 0, rows_);
    ForEachPart(host_, count_,
                [&](int part, int /*worker*/) { work(part, Edge(part), Edge(part + 1)); });
  }

 private:
  static constexpr size_t kLeastBytes = 1 << 14;

  int Edge(int part) const { return static_cast<int>(int64_t{rows_} * part / count_); }

  const CpuDevice& host_;
  int rows_;
  int count_;
};

}  // namespace paddle_mini
