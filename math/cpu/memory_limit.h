#pragma once

#include <cstddef>
#include <string>

namespace paddle_mini::cpu {

// The bytes that this process may use: the least of the machine's memory, its control group's limit
// and `ulimit -v`, `-d` and `-m`.
size_t MemoryLimit();

// The tightest limit of the process's control group and those above it, or SIZE_MAX. `root` is the
// folder that holds proc and sys.
size_t ControlGroupLimit(const std::string& root = "");

}  // namespace paddle_mini::cpu
