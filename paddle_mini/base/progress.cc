#include "paddle_mini/base/progress.h"

#include <algorithm>
#include <ctime>
#include <ostream>
#include <utility>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

thread_local ProgressWatch* own_watch = nullptr;
thread_local const ProgressWatch* helped_watch = nullptr;

// It moves every few milliseconds, and is quick enough to read for each row.
int64_t CoarseTick() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

void StatusLine::Postpone() {
  waited_ = {};
  wait_ = is_terminal() ? 0.1 : 30;
}

void StatusLine::Show(const std::string& name, double share, const std::string& figures) {
  constexpr int kBarWidth = 16;
  Postpone();
  const std::string rest = share < 0 ? figures : Cat(static_cast<int>(100 * share), "%  ", figures);
  if (!is_terminal()) {
    out_ << Cat(name, "  ", rest, "\n") << std::flush;
    return;
  }
  const auto filled = static_cast<int>(kBarWidth * std::clamp(share, 0.0, 1.0));
  const std::string line =
      Cat(name, " [", std::string(filled, '#'), std::string(kBarWidth - filled, '.'), "] ", rest);
  // A line that wrapped could not be drawn over.
  out_ << Cat("\r", line.substr(0, terminal_columns_ - 1), "\x1b[K") << std::flush;
  is_drawn_ = true;
}

void StatusLine::Erase() {
  if (std::exchange(is_drawn_, false)) out_ << "\r\x1b[K" << std::flush;
}

std::string Duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return Cat(whole, " s");
  return whole < 3600 ? Cat(whole / 60, " min ", whole % 60, " s")
                      : Cat(whole / 3600, " h ", whole / 60 % 60, " min");
}

ProgressWatch::ProgressWatch(StatusLine* line, std::function<bool()> should_stop)
    : line_(line), should_stop_(std::move(should_stop)), outer_(std::exchange(own_watch, this)) {}

ProgressWatch::~ProgressWatch() { own_watch = outer_; }

ProgressWatch* ProgressWatch::Current() { return own_watch; }

ProgressWatch::Helper::Helper(const ProgressWatch* watch) : outer_(helped_watch) {
  if (watch) helped_watch = watch;
}

ProgressWatch::Helper::~Helper() { helped_watch = outer_; }

Phase::Phase(std::string name) : name_(std::move(name)), watch_(own_watch) {
  if (!watch_) return;
  outer_ = std::exchange(watch_->phase_, this);
  // A phase that is over before anyone wonders about it is never shown.
  constexpr double kWaitOnTerminal = 0.3, kWaitInLog = 3;
  wait_ = watch_->line_ && watch_->line_->is_terminal() ? kWaitOnTerminal : kWaitInLog;
}

Phase::~Phase() {
  if (!watch_) return;
  if (is_shown_) Erase();
  watch_->phase_ = outer_;
}

Phase* Phase::Current() { return own_watch ? own_watch->phase_ : nullptr; }

void Phase::Erase() {
  if (own_watch && own_watch->line_) own_watch->line_->Erase();
}

void Phase::Report(double done, double total) {
  if (Phase* phase = Current(); phase && phase->details_ == 0 && total > 0)
    phase->share_ = std::min(done / total, 1.0);
  Poll();
}

void Phase::Poll() {
  if (helped_watch && helped_watch->is_cancelled_.load(std::memory_order_relaxed))
    throw Cancelled();
  Phase* phase = Current();
  if (!phase) return;
  ProgressWatch& watch = *phase->watch_;
  if (const int64_t tick = CoarseTick(); tick != std::exchange(phase->last_tick_, tick)) {
    if (watch.should_stop_ && watch.should_stop_()) watch.is_cancelled_ = true;
    if (watch.line_ && phase->age_.seconds() >= phase->wait_ &&
        (!std::exchange(phase->is_shown_, true) || watch.line_->IsDue()))
      watch.line_->Show(phase->name_, phase->share_, Duration(phase->age_.seconds()) + " so far");
  }
  if (watch.is_cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
}

Phase::Detail::Detail() {
  if (Phase* phase = Current()) ++phase->details_;
}

Phase::Detail::~Detail() {
  if (Phase* phase = Current()) --phase->details_;
}

void PrintEach(std::ostream& out, std::string_view kind, const std::vector<std::string>& lines) {
  Phase::Erase();
  for (const std::string& line : lines) out << kind << ": " << line << '\n';
}

}  // namespace paddle_mini
