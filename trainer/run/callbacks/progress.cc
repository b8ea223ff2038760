#include "trainer/run/callbacks/progress.h"

#include <cmath>

namespace paddle_mini {
namespace {

std::string PassName(const TrainState& state) {
  return Cat(state.report.refit ? "refit pass " : "pass ", state.report.pass, "/",
             state.num_passes);
}

double ShareOfRun(const TrainState& state) {
  return (state.report.pass - 1 + 1.0 * state.batch / state.num_batches) / state.num_passes;
}

}  // namespace

void Progress::OnTrainBegin(TrainState& /*state*/) {
  out_ << first_line_ << std::endl;
  run_ = {};
  line_.Postpone();
}

void Progress::OnPassBegin(TrainState& state) {
  pass_ = {};
  samples_at_start_ = state.samples_done;
  if (share_at_start_ < 0) share_at_start_ = ShareOfRun(state);
}

void Progress::OnBatchEnd(TrainState& state) {
  if (!line_.IsDue()) return;
  const double cost = state.running_cost();
  const double of_pass = 1.0 * state.batch / state.num_batches;
  const double of_run = (ShareOfRun(state) - share_at_start_) / (1 - share_at_start_);
  const double rate = static_cast<double>(state.samples_done - samples_at_start_) / pass_.seconds();
  line_.Show(PassName(state), of_pass,
             Cat(std::llround(rate), " samples/s  ", Duration(run_.seconds() * (1 / of_run - 1)),
                 " left  cost ", Short(cost)));
}

void Progress::OnPassEnd(TrainState& state) {
  line_.Erase();
  const PassReport& report = state.report;
  const auto part = [](std::string_view name, const Metrics& metrics) {
    return metrics.empty() ? "" : Cat("  ", name, ": ", ToText(metrics));
  };
  out_ << Cat(PassName(state), "  ", Short(report.train_seconds, 3), " s",
              part("train", report.train), part("valid", report.valid), part("test", report.test),
              "\n")
       << std::flush;
  if (!line_.is_terminal()) line_.Postpone();
}

}  // namespace paddle_mini
