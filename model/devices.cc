#include "model/devices.h"

#include <algorithm>
#include <thread>

#include "math/cpu/limits.h"
#include "math/gpu.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

int ThreadsOf(const Config& config, Share local) {
  const int threads = config.proto.threads();
  if (threads < 0 || threads > kMostThreads) {
    Fail(config.source.At("threads"), "threads is ", threads, ", but needs to be from 1 to ",
         kMostThreads, ", or 0 for every core.");
  }
  if (threads > 0 || local.count == 1) return threads;
  // A rank may have an affinity mask of its own, but they all draw on one quota.
  const size_t shared =
      std::min<size_t>(std::thread::hardware_concurrency(), cpu::ControlGroupCores());
  return std::clamp(static_cast<int>(shared) / local.count, 1, cpu::UsableCores());
}

}  // namespace

Devices::Devices(const Config& config, Share local) : host_(ThreadsOf(config, local)) {
  if (config.proto.tf32() && !config.proto.use_gpu())
    Fail(config.source.At("tf32"), "tf32 is only for a GPU. Add --use_gpu, or leave it out.");
  if (!config.proto.use_gpu()) return;
  try {
    gpu_ = OpenGpu(config.proto.tf32(), local.index);
  } catch (const std::runtime_error& error) {
    Fail(config.source.At("use_gpu"), error.what());
  }
}

}  // namespace paddle_mini
