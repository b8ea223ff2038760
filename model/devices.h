#pragma once

#include <memory>

#include "math/cpu/cpu_device.h"
#include "paddle_mini/config/config.h"
#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

constexpr int kMostThreads = 1024;

// The threads and the GPU that a config asks for.
class Devices {
 public:
  // The ranks on one machine share out its cores and its GPUs.
  explicit Devices(const Config& config, Share local = {});

  CpuDevice& host() { return host_; }
  Device& main() { return gpu_ ? *gpu_ : host_; }

 private:
  CpuDevice host_;
  std::unique_ptr<Device> gpu_;
};

}  // namespace paddle_mini
