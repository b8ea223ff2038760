#pragma once

#include <optional>

#include "paddle_mini/base/progress.h"
#include "trainer/callback.h"
#include "trainer/eval/test_set.h"

namespace paddle_mini {

// Adds the metrics on validation and test data to each pass's report.
class Evaluation final : public Callback {
 public:
  struct Parts {
    std::optional<TestSet>& valid;
    std::optional<TestSet>& test;
    StatusLine& line;
    std::function<bool()> should_stop;
    std::function<void(const TrainState&)> break_off;  // All ranks call it if one has to stop.
  };

  explicit Evaluation(Parts parts) : parts_(std::move(parts)) {}

  void OnPassEnd(TrainState& state) override {
    const ProgressWatch watch(&parts_.line, parts_.should_stop);
    const auto measure = [&](std::optional<TestSet>& data, std::string_view doing) {
      const Phase phase(Cat(doing, " pass ", state.report.pass));
      return data ? data->Measure() : Metrics();
    };
    try {
      state.report.valid = measure(parts_.valid, "validating");
      state.report.test = measure(parts_.test, "testing");
    } catch (const Cancelled&) {
      parts_.break_off(state);
    }
  }

 private:
  Parts parts_;
};

}  // namespace paddle_mini
