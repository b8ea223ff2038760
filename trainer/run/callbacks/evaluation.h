#pragma once

#include "trainer/callback.h"
#include "trainer/eval/test_set.h"

namespace paddle_mini {

// Adds the metrics on validation and test data to each pass's report.
class Evaluation final : public Callback {
 public:
  Evaluation(std::optional<TestSet>& valid, std::optional<TestSet>& test)
      : valid_(valid), test_(test) {}

  void OnPassEnd(TrainState& state) override {
    if (valid_) state.report.valid = valid_->Measure();
    if (test_) state.report.test = test_->Measure();
  }

 private:
  std::optional<TestSet>& valid_;
  std::optional<TestSet>& test_;
};

}  // namespace paddle_mini
