#include "math/cpu/limits.h"

#include <omp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <functional>
#include <optional>
#include <vector>

namespace paddle_mini::cpu {
namespace {

// `read` gives the limit in a group's folder, which is of version 2 or else of version 1.
size_t TightestLimit(const std::string& root, const std::string& controller,
                     const std::function<size_t(const std::string& folder, bool version2)>& read) {
  size_t least = SIZE_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line reads "0::/group" in version 2, and "4:cpu,cpuacct:/group" in version 1.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    const std::string mount = root + "/sys/fs/cgroup" + (version2 ? "" : "/" + controller);
    for (size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      least = std::min(least, read(mount + group, version2));
    }
  }
  return least;
}

// Under OMP_PROC_BIND or OMP_PLACES, merely loading OpenMP binds the first thread to one place. The
// cores that the process was given are then those of all the places.
std::optional<cpu_set_t> CoresBeforeOpenMpBinding() {
  if (omp_get_proc_bind() == omp_proc_bind_false || omp_get_num_places() == 0) return std::nullopt;
  cpu_set_t mask = {};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &mask);
  }
  return mask;
}

}  // namespace

size_t ControlGroupBytes(const std::string& root) {
  return TightestLimit(root, "memory", [](const std::string& folder, bool version2) {
    size_t limit = 0;
    std::ifstream file(folder + (version2 ? "/memory.max" : "/memory.limit_in_bytes"));
    return file >> limit ? limit : SIZE_MAX;
  });
}

size_t ControlGroupCores(const std::string& root) {
  return TightestLimit(root, "cpu", [](const std::string& folder, bool version2) {
    int64_t quota = 0, period = 0;  // With no limit, the quota reads "max" or -1.
    if (version2) {
      std::ifstream(folder + "/cpu.max") >> quota >> period;
    } else {
      std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
      std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? static_cast<size_t>((quota - 1) / period + 1) : SIZE_MAX;
  });
}

int UsableCores() {
  // OpenMP is only asked. It has read OMP_NUM_THREADS, which schedulers set to a job's share.
  size_t cores = std::min<size_t>(omp_get_max_threads(), ControlGroupCores());
  std::optional<cpu_set_t> mask = CoresBeforeOpenMpBinding();
  if (mask || sched_getaffinity(0, sizeof *mask, &mask.emplace()) == 0)
    cores = std::min<size_t>(cores, CPU_COUNT(&*mask));
  return static_cast<int>(cores);
}

void UndoOpenMpBinding() {
  if (const auto mask = CoresBeforeOpenMpBinding()) sched_setaffinity(0, sizeof *mask, &*mask);
}

size_t MemoryLimit() {
  static const size_t kMachine =
      std::min<size_t>(ControlGroupBytes(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  size_t least = kMachine;
  // Linux does not enforce the last, but schedulers set it to a job's share.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) least = std::min<size_t>(least, cap.rlim_cur);
  }
  return least;
}

}  // namespace paddle_mini::cpu
