#include "math/cpu/limits.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

size_t LimitOf(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root.path() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  return cpu::ControlGroupBytes(root.path());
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

}  // namespace
}  // namespace paddle_mini
