#pragma once

#include <fstream>
#include <string>

#include "trainer/callback.h"

namespace paddle_mini {

// Writes each pass's metrics where TensorBoard finds them. Every start of a run has a file of its
// own.
class BoardLog {
 public:
  explicit BoardLog(std::string folder) : folder_(std::move(folder)) {}

  void RemoveEarlierFiles() const;
  // Opens the file unless it is open, which has TensorBoard drop what earlier ones hold from `step`
  // on. Steps count passes from 1, through a refit too.
  void StartAt(int64_t step);
  void Add(const PassReport& report, int64_t step);

 private:
  void Append(const std::string& records);

  std::string folder_;
  std::string path_;
  std::ofstream file_;
};

}  // namespace paddle_mini
