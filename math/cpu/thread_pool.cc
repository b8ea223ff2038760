#include "math/cpu/thread_pool.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <system_error>
#include <utility>

#include "math/cpu/limits.h"

namespace paddle_mini::cpu {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr int kPartBits = 16;

// Waking a thread takes tens of microseconds, so a thread spins through shorter gaps than this.
// After that it sleeps, and the system can give its core to a thread that lacks one.
constexpr microseconds kLongestSpin(200);

// A helper offers its core this often, between parts. Whatever shares that core then gets its turn
// while the helper holds nothing, and not in the middle of a part.
constexpr microseconds kYieldPeriod(20);

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// False if it gave up.
template <class Condition>
bool SpinUntil(const Condition& holds) {
  thread_local Clock::time_point last_yield;
  for (const Clock::time_point start = Clock::now();;) {
    const Clock::time_point now = Clock::now();
    if (now - last_yield > kYieldPeriod) {
      std::this_thread::yield();
      last_yield = Clock::now();
    }
    for (int i = 0; i < 32; ++i, Pause()) {
      if (holds()) return true;
    }
    if (now - start > kLongestSpin) return false;
  }
}

}  // namespace

// A wake-up after the count was read ends the wait at once, so none is lost.
void ThreadPool::Bell::SleepUntil(const auto& holds) {
  for (;;) {
    const uint32_t rings = rings_;
    has_sleepers_ = true;
    if (holds()) return;
    syscall(SYS_futex, &rings_, FUTEX_WAIT_PRIVATE, rings, nullptr, nullptr, 0);
  }
}

void ThreadPool::Bell::Ring() {
  if (!has_sleepers_ || !has_sleepers_.exchange(false)) return;
  ++rings_;
  syscall(SYS_futex, &rings_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

ThreadPool::ThreadPool(int threads) : parts_(threads) {}

ThreadPool::~ThreadPool() {
  closing_ = true;
  Post(jobs_ + 1, 0);
  for (std::thread& helper : helpers_) {
    if (getpid() == process_) {
      helper.join();
    } else {
      new (&helper) std::thread();  // A forked child has the handle, but not the thread.
    }
  }
}

void ThreadPool::StartHelpers() {
  process_ = getpid();
  try {
    for (int part = 1; part < std::ssize(parts_); ++part)
      helpers_.emplace_back([this, part] { Help(part); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Those that there are will take the other parts.
  }
}

void ThreadPool::Post(uint64_t number, int parts) {
  posting_ = number << kPartBits | parts;
  helpers_bell_.Ring();
}

bool ThreadPool::TryRun(int parts, Job job) {
  if (taken_.exchange(true, std::memory_order_acquire)) return false;
  if (process_ == 0) StartHelpers();
  job_ = job;
  const uint64_t number = ++jobs_;
  Post(number, parts);
  for (int part = 0; part < parts; ++part) TryPart(number, part);
  std::exception_ptr failure;
  for (int part = parts - 1; part >= 0; --part) {
    WaitFor(number, part);
    if (parts_[part].failure) failure = std::exchange(parts_[part].failure, nullptr);
  }
  taken_.store(false, std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
  return true;
}

// Claiming a part proves that its job is not over, and so that `job_` is still that job.
bool ThreadPool::TryPart(uint64_t number, int index) {
  Part& part = parts_[index];
  uint64_t stage = part.stage.load(std::memory_order_relaxed);
  if (stage >= 2 * number || !part.stage.compare_exchange_strong(stage, 2 * number)) return false;
  try {
    job_.run(job_.state, index);
  } catch (...) {
    part.failure = std::current_exception();
  }
  part.stage = 2 * number + 1;
  callers_bell_.Ring();
  return true;
}

void ThreadPool::WaitFor(uint64_t number, int index) {
  const auto is_done = [&] { return parts_[index].stage == 2 * number + 1; };
  if (!is_done() && !SpinUntil(is_done)) callers_bell_.SleepUntil(is_done);
}

uint64_t ThreadPool::NextPosting(uint64_t last) {
  const auto is_new = [&] { return posting_ != last; };
  if (!SpinUntil(is_new)) helpers_bell_.SleepUntil(is_new);
  return posting_;
}

void ThreadPool::Help(int own_part) {
  UndoOpenMpBinding();
  for (uint64_t posting = NextPosting(0); !closing_; posting = NextPosting(posting)) {
    const auto parts = static_cast<int>(posting & ((1 << kPartBits) - 1));
    // A thread that has begun a later part continues from there, so no thread scans them all.
    for (int part = own_part; part < parts && TryPart(posting >> kPartBits, part);) ++part;
  }
}

}  // namespace paddle_mini::cpu
