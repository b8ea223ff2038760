#include "math/cpu/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace paddle_mini::cpu {

size_t ControlGroupLimit(const std::string& root) {
  size_t least = SIZE_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line reads "0::/group" in version 2, and "4:memory:/group" in version 1.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");
    const char* file = controllers.empty() ? "/memory.max" : "/memory.limit_in_bytes";
    for (size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      if (size_t limit = 0; std::ifstream(mount + group + file) >> limit)
        least = std::min(least, limit);
    }
  }
  return least;
}

size_t MemoryLimit() {
  static const size_t kMachine =
      std::min<size_t>(ControlGroupLimit(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  size_t least = kMachine;
  // Linux does not enforce the last, but schedulers set it to a job's share.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) least = std::min<size_t>(least, cap.rlim_cur);
  }
  return least;
}

}  // namespace paddle_mini::cpu
