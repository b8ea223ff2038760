// Takes the place of tests/ptx/ in a program that has NVIDIA's libraries, or no CUDA at all.

#include <stdexcept>

#include "tests/ptx/counts.h"

namespace paddle_mini::ptx {

bool IsLinked() { return false; }

CallCounts Calls() { throw std::logic_error("only a test on \"ptx\" can count calls"); }

LaunchCounts LastLaunch() { throw std::logic_error("only a test on \"ptx\" can count a launch"); }

}  // namespace paddle_mini::ptx
