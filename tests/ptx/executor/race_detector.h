#pragma once

#include <algorithm>

#include "tests/ptx/executor/lanes.h"

namespace paddle_mini::ptx {

// Finds two threads that use one word with no barrier between them, where either writes it. This is
// what makes it sound to run a warp's lanes together: a kernel with no race gives the same result
// in any order, and one with a race is stopped whatever the order.
//
// Blocks run one after another, so one clock that ticks at each launch, block and barrier can order
// all accesses. Each word of global and shared memory has stamps of its last write and its last
// reads.
class RaceDetector {
 public:
  using Stamp = uint64_t;  // From the top: the time, the flags below, and the thread in its block.

  struct History {
    Stamp write;
    Stamp read;
  };

  void BeginLaunch() { launch_start_ = Tick(); }
  void BeginBlock() { block_start_ = block_barrier_ = Tick(); }
  void PassBlockBarrier() { block_barrier_ = Tick(); }

  void PassWarpBarrier(int first_thread, Mask lanes) {
    const Stamp time = Tick();
    ForEachLane(lanes, [&](int lane) { warp_barrier_[first_thread + lane] = time; });
  }

  // With a fence and a counter, a block can learn that others have finished. That is taken on
  // trust.
  void PassFence() { launch_start_ = block_start_; }

  void Read(History& word, int thread) const {
    if (!Precedes(word.write, thread)) Report("reads", "wrote", word.write, thread);
    word.read = Joined(word.read, thread);
  }

  // A write that changes nothing harms nobody, as when many threads set one flag.
  void Write(History& word, int thread, bool changes) const {
    if (Precedes(word.write, thread) && Precedes(word.read, thread)) {
      word.write = now_ | thread;
    } else if (changes) {
      ReportWrite(word, thread);
    }
  }

  void Atomic(History& word, int thread, bool changes) const {
    if (!changes) return;
    const bool follows_write = (word.write & kAtomic) != 0 || Precedes(word.write, thread);
    if (!follows_write || !Precedes(word.read, thread)) ReportWrite(word, thread);
    word.write = Joined(word.write, thread) | kAtomic;
  }

  bool WasWrittenInLaunch(const History& word) const { return word.write >= launch_start_; }

 private:
  static constexpr Stamp kThreadBits = kMostBlockThreads - 1;
  static constexpr Stamp kSeveralLanes = 1 << 10;  // Of the thread's warp.
  static constexpr Stamp kSeveralWarps = 1 << 11;
  static constexpr Stamp kAtomic = 1 << 12;
  static constexpr Stamp kTick = 1 << 13;

  Stamp Tick() { return now_ += kTick; }

  static bool IsOfOtherWarp(Stamp access, int thread) {
    return (access & kSeveralWarps) != 0 || ((access ^ thread) & kThreadBits) >= kWarpSize;
  }

  // Whether an earlier access is sure to be over before what `thread` does now.
  bool Precedes(Stamp access, int thread) const {
    if (access < launch_start_) return true;
    if (access < block_start_) return false;
    if (access < block_barrier_) return true;
    if (IsOfOtherWarp(access, thread)) return false;
    const auto other = static_cast<int>(access & kThreadBits);
    if (other == thread && (access & kSeveralLanes) == 0) return true;
    return access < std::min(warp_barrier_[thread], warp_barrier_[other]);
  }

  // One stamp for an earlier access and for one by `thread` now.
  Stamp Joined(Stamp access, int thread) const {
    if (Precedes(access, thread)) return now_ | thread;
    if (access < block_start_) return access;
    return now_ | thread | (IsOfOtherWarp(access, thread) ? kSeveralWarps : kSeveralLanes);
  }

  [[noreturn]] void ReportWrite(const History& word, int thread) const;
  [[noreturn]] void Report(const char* does, const char* did, Stamp access, int thread) const;

  Stamp now_ = 0;
  Stamp launch_start_ = 0;
  Stamp block_start_ = 0;
  Stamp block_barrier_ = 0;
  std::array<Stamp, kMostBlockThreads> warp_barrier_ = {};  // The last that each thread passed.
};

}  // namespace paddle_mini::ptx
