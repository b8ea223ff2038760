#pragma once

#include <array>

#include "paddle_mini/distributed/ranks.h"
#include "trainer/callback.h"

namespace paddle_mini {

// Makes every rank stop, or be interrupted, at the same batch as soon as one of them wants to.
class Consensus final : public Callback {
 public:
  Consensus(Ranks& ranks, std::function<bool()> asked_to_break_off)
      : ranks_(ranks), asked_to_break_off_(std::move(asked_to_break_off)) {}

  bool interrupted() const { return interrupted_; }

  void OnTrainBegin(TrainState& state) override { state.stop = ranks_.Any(state.stop); }
  void OnPassBegin(TrainState& state) override { state.stop = ranks_.Any(state.stop); }
  void OnPassEnd(TrainState& state) override { state.stop = ranks_.Any(state.stop); }

  void OnBatchEnd(TrainState& state) override {
    const bool asked = !state.stop && asked_to_break_off_ && asked_to_break_off_();
    std::array votes = {state.stop ? 1.0 : 0.0, asked ? 1.0 : 0.0};
    ranks_.Sum(votes);
    state.stop = votes[0] > 0;
    interrupted_ = votes[1] > 0;
  }

 private:
  Ranks& ranks_;
  std::function<bool()> asked_to_break_off_;
  bool interrupted_ = false;
};

}  // namespace paddle_mini
