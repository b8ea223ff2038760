// The callbacks with which bench/gpu_counts.py has paddle_mini_ptx count what training does. Each
// writes lines of JSON to standard output.

#include <iostream>

#include "tests/ptx/runtime/runtime.h"
#include "trainer/callback.h"

namespace paddle_mini::ptx {
namespace {

// Reports every launch of the first step and of a test, and ends the run there.
class LaunchReporter final : public Callback {
 public:
  void OnPassBegin(TrainState& state) override { Begin("train", state); }

  void OnBatchEnd(TrainState& state) override {
    Begin("test", state);
    state.stop = true;
  }

  void OnPassEnd(TrainState& state) override {
    state.network.device().Wait();
    Runtime::Get().after_launch = nullptr;
  }

 private:
  static void Begin(const char* phase, TrainState& state) {
    state.network.device().Wait();
    Runtime::Get().after_launch = [phase](const LaunchCounts& launch) {
      std::cout << R"({"phase": ")" << phase << R"(", "kernel": ")" << launch.kernel
                << R"(", "warps": )" << launch.warps << R"(, "instructions": )"
                << launch.instructions << R"(, "dependent_loads": )" << launch.dependent_loads
                << R"(, "values": )" << launch.values << "}\n";
    };
  }
};

// Reports how many of each pass's steps were replays. That depends only on the shapes of the
// batches, so nothing is run but the count of finite batches in trainer/divergence.cc, without
// which training would stop.
class ReplayReporter final : public Callback {
 public:
  void OnTrainBegin(TrainState& state) override {
    state.network.device().Wait();
    Runtime::Get().runs = [](const std::string& name) {
      return name.find("<CountFiniteKernel>") != std::string::npos;
    };
  }

  void OnPassBegin(TrainState& /*state*/) override { earlier_replays_ = Calls().replays; }

  void OnBatchEnd(TrainState& state) override {
    if (state.batch < state.num_batches) return;
    std::cout << R"({"steps": )" << state.num_batches << R"(, "replays": )"
              << Calls().replays - earlier_replays_ << "}\n";
  }

 private:
  int earlier_replays_ = 0;
};

const RegisterCallback<LaunchReporter> kLaunches({.type = "report_launches"});
const RegisterCallback<ReplayReporter> kReplays({.type = "report_replays"});

}  // namespace
}  // namespace paddle_mini::ptx
