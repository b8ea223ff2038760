#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "math/cpu/cpu_device.h"

namespace paddle_mini {
namespace {

using Ranges = std::set<std::pair<int, int>>;

Ranges RangesOf(const CpuDevice& cpu, int count) {
  std::mutex lock;
  Ranges ranges;
  cpu.ParallelFor(count, INT64_MAX, [&](int begin, int end) {
    const std::scoped_lock locked(lock);
    EXPECT_TRUE(ranges.insert({begin, end}).second);
  });
  return ranges;
}

TEST(Threads, RunEachItemOnceInLoopsOfAnySize) {
  for (const int threads : {2, 8, 64}) {
    const CpuDevice cpu(threads);
    std::vector<int> visits(100), expected(100);
    for (int loop = 0; loop < 3000; ++loop) {
      const int count = loop * 37 % 100;
      cpu.ParallelFor(count, INT64_MAX, [&](int begin, int end) {
        for (int i = begin; i < end; ++i) ++visits[i];
      });
      for (int i = 0; i < count; ++i) ++expected[i];
    }
    EXPECT_EQ(visits, expected) << threads << " threads";
  }
}

// Neither part can end until both have begun, so this would hang if the helper stayed asleep.
TEST(Threads, WakeToHelp) {
  const CpuDevice cpu(2);
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> begun = 0;
    std::thread::id runners[2];
    cpu.ParallelFor(2, INT64_MAX, [&](int part, int /*end*/) {
      runners[part] = std::this_thread::get_id();
      for (++begun; begun < 2;) std::this_thread::yield();
      std::this_thread::sleep_for(std::chrono::milliseconds(5 * part));
    });
    EXPECT_NE(runners[0], runners[1]);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// Helpers are going to sleep, asleep or waking when their pool closes. A lost wake-up would hang.
TEST(Threads, AllWakeToEnd) {
  for (int round = 0; round < 500; ++round) {
    const CpuDevice cpu(5);
    for (int loop = 0; loop < 2; ++loop) {
      ASSERT_EQ(RangesOf(cpu, 5).size(), 5);
      std::this_thread::sleep_for(std::chrono::microseconds(round));
    }
  }
}

// A forked child has none of the helpers, as if they had been descheduled for good.
TEST(Threads, ThatNeverRunHoldNothingUp) {
  auto cpu = std::make_unique<CpuDevice>(4);
  const Ranges with_helpers = RangesOf(*cpu, 10);
  ASSERT_EQ(with_helpers, (Ranges{{0, 2}, {2, 5}, {5, 7}, {7, 10}}));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // A starting thread holds locks.
  const pid_t child = fork();
  if (child == 0) {
    const bool same = RangesOf(*cpu, 10) == with_helpers;
    cpu.reset();
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Threads, GiveCallersWhoShareThemTheSameRanges) {
  const CpuDevice cpu(3);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int loop = 0; loop < 200; ++loop)
        EXPECT_EQ(RangesOf(cpu, 9), (Ranges{{0, 3}, {3, 6}, {6, 9}}));
    });
  }
}

TEST(Threads, RunALoopWithinALoopWhole) {
  const CpuDevice cpu(3);
  cpu.ParallelFor(3, INT64_MAX, [&](int /*begin*/, int /*end*/) {
    EXPECT_EQ(cpu.threads(), 1);
    EXPECT_EQ(RangesOf(cpu, 9), (Ranges{{0, 9}}));
  });
  EXPECT_EQ(cpu.threads(), 3);
}

TEST(Threads, PassOnTheFirstRangesExceptionAndGoOnWorking) {
  const CpuDevice cpu(8);
  try {
    cpu.ParallelFor(8, INT64_MAX, [](int begin, int /*end*/) {
      if (begin >= 3) throw std::runtime_error(std::to_string(begin));
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "3");
  }
  EXPECT_EQ(RangesOf(cpu, 8).size(), 8);
}

}  // namespace
}  // namespace paddle_mini
