#pragma once

#include <string>
#include <vector>

namespace paddle_mini::fuzz {

// A small config that reads a format, and files that it accepts.
struct Job {
  std::string format;
  std::string config;
  std::vector<std::string> files;  // To train on, to test on, and then any that lie beside them.
};

const std::vector<Job>& Jobs();

}  // namespace paddle_mini::fuzz
