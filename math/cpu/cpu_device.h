#pragma once

#include <memory>

#include "math/device.h"

namespace paddle_mini {

namespace cpu {
class ThreadPool;
}

// Host memory and a number of threads. Any number of callers may share the device; one at a time
// has its threads' help.
class CpuDevice final : public Device {
 public:
  // What the loops that were cut into several parts have taken.
  struct LoopTimes {
    int64_t loops = 0;
    double all_parts = 0;      // In seconds.
    double longest_parts = 0;  // The sum of each loop's longest.
  };

  // 0 takes every core that the process may use.
  explicit CpuDevice(int threads = 1);
  ~CpuDevice() override;

  // How many threads a loop that started here could use: 1 inside a part of another loop.
  int threads() const;

  // Has later loops run their parts in turn on the caller's thread, and add their times here. That
  // shows how work would divide among more cores than this machine has.
  void TimeLoopsInto(LoopTimes* times) { times_ = times; }

  void* Allocate(size_t bytes) override;
  void Free(void* memory) noexcept override;
  size_t MemoryBytes() const override;
  void Upload(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void Download(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void Copy(void* to, const void* from, size_t bytes) override;
  void FillBytes(void* to, uint8_t byte, size_t bytes) override;
  void Multiply(const Product& product) override;

  // How many parts are worth making of a job that touches roughly `work` values.
  int PartsFor(int64_t work) const;

  // Calls body(begin, end) on up to PartsFor(work) ranges that cover [0, count), with denormals
  // flushed to zero. The ranges do not depend on which threads are free to run them. If several
  // throw, the caller gets the first range's exception.
  template <class Body>
  void ParallelFor(int count, int64_t work, const Body& body) const {
    RunRanges(count, work, &body, [](const void* erased, int begin, int end) {
      (*static_cast<const Body*>(erased))(begin, end);
    });
  }

 private:
  void RunRanges(int count, int64_t work, const void* body,
                 void (*call)(const void*, int, int)) const;

  int threads_;
  std::unique_ptr<cpu::ThreadPool> pool_;
  LoopTimes* times_ = nullptr;
};

}  // namespace paddle_mini
