// Trains a config with its loops cut for some number of threads, but runs their parts in turn and
// times each. So it shows how a pass would divide among more cores than this machine has.
//
//   loops_bench CONFIG THREADS [FIELD=VALUE]...

#include <cstdio>

#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

struct LastPass final : Callback {
  CpuDevice::LoopTimes times;
  CpuDevice::LoopTimes of_steps;

  void OnPassBegin(TrainState& /*state*/) override { times = {}; }
  void OnBatchEnd(TrainState& /*state*/) override { of_steps = times; }
  void OnTrainEnd(TrainState& state) override {
    std::printf(
        R"({"steps": %d, "barriers": %ld, "seconds": %g, "all_parts": %g, "longest_parts": %g})"
        "\n",
        state.num_batches, of_steps.loops, state.report.train_seconds, of_steps.all_parts,
        of_steps.longest_parts);
  }
};

}  // namespace
}  // namespace paddle_mini

int main(int count, char** arguments) {
  using namespace paddle_mini;
  if (count < 3)
    return std::fputs("usage: loops_bench CONFIG THREADS [FIELD=VALUE]...\n", stderr), 1;
  Config config = ReadConfig(arguments[1]);
  for (int i = 3; i < count; ++i) Override(config, arguments[i], "an argument");
  CpuDevice cpu(std::atoi(arguments[2]));
  LastPass pass;
  cpu.TimeLoopsInto(&pass.times);
  Train(config, cpu, cpu, {.overwrite = true, .callbacks = {&pass}});
}
