#pragma once

#include <algorithm>
#include <functional>

namespace paddle_mini {

// Spaces out a run's saves, so that they take at most a tenth of its time. Each one waits until the
// run has worked for twenty times as long as it will take, which leaves as much again for the save
// that ends the run.
class SaveSchedule {
 public:
  // `clock` gives seconds.
  explicit SaveSchedule(std::function<double()> clock)
      : clock_(std::move(clock)), last_end_(clock_()) {}

  bool IsDue(double bytes) const {
    constexpr double kWorkPerSave = 20, kShortestWait = 1;
    return clock_() - last_end_ >= std::max(kWorkPerSave * SecondsFor(bytes), kShortestWait);
  }

  // Whether such a save is too short for anyone to notice.
  bool IsQuick(double bytes) const { return SecondsFor(bytes) <= 0.05; }

  void Time(double bytes, const std::function<void()>& save) {
    const double start = clock_();
    save();
    last_end_ = clock_();
    seconds_per_byte_ = (last_end_ - start) / std::max(bytes, 1.0);
  }

 private:
  double SecondsFor(double bytes) const { return bytes * seconds_per_byte_; }

  std::function<double()> clock_;
  double last_end_;
  double seconds_per_byte_ = 1e-8;  // That of a slow disk, until a save has been timed.
};

}  // namespace paddle_mini
