#pragma once

#include <ostream>

#include "paddle_mini/base/progress.h"
#include "paddle_mini/base/stopwatch.h"
#include "trainer/callback.h"

namespace paddle_mini {

// A line for each pass. Within a pass, a bar on a terminal, and elsewhere a line now and then.
class Progress final : public Callback {
 public:
  // `line` is drawn on `out`.
  Progress(std::ostream& out, StatusLine& line, std::string first_line)
      : out_(out), line_(line), first_line_(std::move(first_line)) {}
  ~Progress() override { line_.Erase(); }

  void OnTrainBegin(TrainState& state) override;
  void OnPassBegin(TrainState& state) override;
  void OnBatchEnd(TrainState& state) override;
  void OnPassEnd(TrainState& state) override;

 private:
  std::ostream& out_;
  StatusLine& line_;
  std::string first_line_;
  double share_at_start_ = -1;    // Of the run; more than 0 if it was resumed.
  int64_t samples_at_start_ = 0;  // Of this pass.
  Stopwatch run_;
  Stopwatch pass_;
};

}  // namespace paddle_mini
