#pragma once

#include <fstream>
#include <string>

#include "trainer/callback.h"

namespace paddle_mini {

// Writes each pass's metrics where TensorBoard finds them. Every start of a run has a file of its
// own, made with its first pass.
class BoardLog {
 public:
  explicit BoardLog(std::string folder) : folder_(std::move(folder)) {}

  void RemoveEarlierFiles() const;
  // `step` counts passes from 1, through a refit too.
  void Add(const PassReport& report, int64_t step);

 private:
  std::string folder_;
  std::string path_;
  std::ofstream file_;
};

}  // namespace paddle_mini
