#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

namespace paddle_mini::cpu {

// Threads that help a caller through the parts of a job, without the caller depending on them.
//
// Thread i goes for part i first, so a part meets the same cache from job to job. Any part that has
// not been begun is there for whoever is running, the caller included. So a helper that the system
// has descheduled, that is asleep, or that a fork left behind, holds nothing up. Who runs a part
// never changes its result.
class ThreadPool {
 public:
  struct Job {
    const void* state;
    void (*run)(const void* state, int part);
  };

  // `threads` counts the caller. The helpers start with the first job.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Runs parts 0 to `parts` - 1, of which there may be one for each thread, and then rethrows what
  // the lowest one threw. It returns false, having run none, if another caller has the pool.
  bool TryRun(int parts, Job job);

 private:
  static constexpr size_t kCacheLine = 64;

  struct alignas(kCacheLine) Part {
    // Twice the number of the last job to begin it, and 1 more once it is done.
    std::atomic<uint64_t> stage = 0;
    std::exception_ptr failure;
  };

  // A futex, because a mutex could be held by a descheduled thread just when the caller needs it.
  class Bell {
   public:
    void SleepUntil(const auto& holds);
    void Ring();

   private:
    std::atomic<uint32_t> rings_ = 0;
    std::atomic<bool> has_sleepers_ = false;
  };

  void StartHelpers();
  void Help(int own_part);
  uint64_t NextPosting(uint64_t last);
  void Post(uint64_t number, int parts);
  bool TryPart(uint64_t number, int index);
  void WaitFor(uint64_t number, int index);

  // What the helpers watch: the job's number, and below it how many parts it has.
  alignas(kCacheLine) std::atomic<uint64_t> posting_ = 0;
  Job job_ = {};
  std::atomic<bool> closing_ = false;

  alignas(kCacheLine) Bell helpers_bell_;
  Bell callers_bell_;

  alignas(kCacheLine) std::atomic<bool> taken_ = false;
  uint64_t jobs_ = 0;
  int process_ = 0;  // The one that started the helpers.
  std::vector<std::thread> helpers_;

  alignas(kCacheLine) std::vector<Part> parts_;
};

}  // namespace paddle_mini::cpu
