#include "trainer/run/callbacks/progress.h"

#include <cmath>

namespace paddle_mini {
namespace {

constexpr int kBarWidth = 16;
constexpr double kSecondsBetweenBars = 0.1, kSecondsBetweenLines = 30;

std::string Duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return Cat(whole, " s");
  return whole < 3600 ? Cat(whole / 60, " min ", whole % 60, " s")
                      : Cat(whole / 3600, " h ", whole / 60 % 60, " min");
}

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
  run_ = since_shown_ = {};
}

void Progress::OnPassBegin(TrainState& state) {
  pass_ = {};
  samples_at_start_ = state.samples_done;
  if (share_at_start_ < 0) share_at_start_ = ShareOfRun(state);
}

void Progress::OnBatchEnd(TrainState& state) {
  if (since_shown_.seconds() < (terminal_columns_ > 0 ? kSecondsBetweenBars : kSecondsBetweenLines))
    return;
  since_shown_ = {};
  const double cost = state.running_cost();
  const double of_pass = 1.0 * state.batch / state.num_batches;
  const double of_run = (ShareOfRun(state) - share_at_start_) / (1 - share_at_start_);
  const std::string figures = Cat(
      static_cast<int>(100 * of_pass), "%  ",
      std::llround(static_cast<double>(state.samples_done - samples_at_start_) / pass_.seconds()),
      " samples/s  ", Duration(run_.seconds() * (1 / of_run - 1)), " left  cost ", Short(cost));
  if (terminal_columns_ == 0) {
    out_ << PassName(state) << "  " << figures << std::endl;
    return;
  }
  const auto filled = static_cast<int>(kBarWidth * of_pass);
  const std::string line = Cat(PassName(state), " [", std::string(filled, '#'),
                               std::string(kBarWidth - filled, '.'), "] ", figures);
  // A line that wrapped could not be drawn over.
  out_ << Cat("\r", line.substr(0, terminal_columns_ - 1), "\x1b[K") << std::flush;
  bar_is_shown_ = true;
}

void Progress::OnPassEnd(TrainState& state) {
  EraseBar();
  const PassReport& report = state.report;
  const auto part = [](std::string_view name, const Metrics& metrics) {
    return metrics.empty() ? "" : Cat("  ", name, ": ", ToText(metrics));
  };
  out_ << Cat(PassName(state), "  ", Short(report.train_seconds, 3), " s",
              part("train", report.train), part("valid", report.valid), part("test", report.test),
              "\n")
       << std::flush;
  if (terminal_columns_ == 0) since_shown_ = {};
}

void Progress::EraseBar() {
  if (bar_is_shown_) out_ << "\r\x1b[K" << std::flush;
  bar_is_shown_ = false;
}

}  // namespace paddle_mini
