#pragma once

#include <cstddef>
#include <string>

// How much of the machine this process may use.

namespace paddle_mini::cpu {

// The least of the machine's memory, its control group's limit and `ulimit -v`, `-d` and `-m`.
size_t MemoryLimit();

// The least of the cores in the affinity mask, the control group's quota and OMP_NUM_THREADS.
int UsableCores();

// For a thread of our own, which inherits its maker's mask: lets it run on all of those cores.
void UndoOpenMpBinding();

// These give the tightest limit of the process's control group and those above it, or SIZE_MAX.
// `root` is the folder that holds proc and sys. A quota is rounded up to whole cores.
size_t ControlGroupBytes(const std::string& root = "");
size_t ControlGroupCores(const std::string& root = "");

}  // namespace paddle_mini::cpu
