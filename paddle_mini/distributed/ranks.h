#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace paddle_mini {

// One of so many parts of a job.
struct Share {
  int index = 0;
  int count = 1;
};

// The processes that train one model together. This base class is a process on its own. All of them
// have to make the same calls in the same order, from one thread each.
class Ranks {
 public:
  static Ranks& Alone() {
    static Ranks alone;
    return alone;
  }

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  Share all;
  Share local;  // Among those on this machine.

  bool leads() const { return all.index == 0; }

  // After Wait, each value is its sum over the ranks, with the same bits on all. Poll moves the
  // sums along meanwhile.
  virtual void StartSum(std::span<float> /*values*/) {}
  virtual void StartSum(std::span<double> /*values*/) {}
  virtual void Poll() {}
  virtual void Wait() {}

  // Each rank's bytes, in order. They are valid until the next call, and as long as `own` is.
  virtual std::vector<std::string_view> Gather(std::string_view own) { return {own}; }

  // Ends every rank.
  virtual void Abort(int /*status*/) {}

  void Sum(std::span<double> values) {
    StartSum(values);
    Wait();
  }

  double Sum(double value) {
    Sum({&value, 1});
    return value;
  }

  bool Any(bool holds) { return Sum(holds ? 1 : 0) > 0; }
};

}  // namespace paddle_mini
