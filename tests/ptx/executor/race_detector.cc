#include "tests/ptx/executor/race_detector.h"

#include <string>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {

void RaceDetector::ReportWrite(const History& word, int thread) const {
  if (!Precedes(word.read, thread)) Report("writes", "read", word.read, thread);
  Report("writes", "wrote", word.write, thread);
}

void RaceDetector::Report(const char* does, const char* did, Stamp access, int thread) const {
  const std::string race =
      "a race: thread " + std::to_string(thread) + " " + does + " a value that ";
  if (access < block_start_) throw Fault(race + "another block " + did + " in the same launch");
  if (IsOfOtherWarp(access, thread))
    throw Fault(race + "another warp " + did + ", with no block barrier between");
  throw Fault(race + "another lane " + did + ", with no warp barrier between");
}

}  // namespace paddle_mini::ptx
