#include "math/cpu/limits.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <fstream>

#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

size_t LimitOf(const std::map<std::string, std::string>& files,
               size_t (*limit)(const std::string&) = cpu::ControlGroupBytes) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root.path() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  return limit(root.path());
}

TEST(ControlGroups, TheTightestLimitOfAGroupAndThoseAboveItCounts) {
  EXPECT_EQ(LimitOf({}), SIZE_MAX);
  EXPECT_EQ(LimitOf({{"/proc/self/cgroup", "0::/jobs/a\n"},
                     {"/sys/fs/cgroup/jobs/a/memory.max", "max\n"},
                     {"/sys/fs/cgroup/jobs/b/memory.max", "1000\n"},
                     {"/sys/fs/cgroup/jobs/memory.max", "8000000000\n"}}),
            8'000'000'000);
  // A container sees its own group at the root.
  EXPECT_EQ(LimitOf({{"/proc/self/cgroup", "5:cpu:/\n4:memory:/docker/1f\n0::/\n"},
                     {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}}),
            4096);
}

TEST(ControlGroups, AQuotaIsRoundedUpToWholeCores) {
  const auto cores = [](const std::string& own, const std::string& parent) {
    return LimitOf({{"/proc/self/cgroup", "0::/jobs/a\n"},
                    {"/sys/fs/cgroup/jobs/a/cpu.max", own},
                    {"/sys/fs/cgroup/jobs/cpu.max", parent}},
                   cpu::ControlGroupCores);
  };
  EXPECT_EQ(cores("max 100000\n", "max 100000\n"), SIZE_MAX);
  EXPECT_EQ(cores("50000 100000\n", "max 100000\n"), 1);
  EXPECT_EQ(cores("800000 100000\n", "125000 50000\n"), 3);
  const auto version1 = [](const std::string& quota) {
    return LimitOf({{"/proc/self/cgroup", "6:cpuset:/\n5:cpu,cpuacct:/docker/1f\n"},
                    {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                    {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}},
                   cpu::ControlGroupCores);
  };
  EXPECT_EQ(version1("200000\n"), 2);
  EXPECT_EQ(version1("-1\n"), SIZE_MAX);
}

TEST(UsableCores, FollowTheAffinityMask) {
  cpu_set_t all, one;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(cpu::UsableCores(), 1);
  sched_setaffinity(0, sizeof all, &all);
}

}  // namespace
}  // namespace paddle_mini
