#pragma once

#include <ostream>

#include "paddle_mini/base/stopwatch.h"
#include "trainer/callback.h"

namespace paddle_mini {

// A line for each pass. Within a pass, a bar on a terminal, and elsewhere a line now and then.
class Progress final : public Callback {
 public:
  // `terminal_columns` is 0 where `out` is not a terminal.
  Progress(std::ostream& out, int terminal_columns, std::string first_line)
      : out_(out), terminal_columns_(terminal_columns), first_line_(std::move(first_line)) {}
  ~Progress() override { EraseBar(); }

  void OnTrainBegin(TrainState& state) override;
  void OnPassBegin(TrainState& state) override;
  void OnBatchEnd(TrainState& state) override;
  void OnPassEnd(TrainState& state) override;

 private:
  void EraseBar();

  std::ostream& out_;
  int terminal_columns_;
  std::string first_line_;
  bool bar_is_shown_ = false;
  double share_at_start_ = -1;    // Of the run; more than 0 if it was resumed.
  int64_t samples_at_start_ = 0;  // Of this pass.
  Stopwatch run_;
  Stopwatch pass_;
  Stopwatch since_shown_;
};

}  // namespace paddle_mini
