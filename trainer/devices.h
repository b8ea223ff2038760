#pragma once

#include <memory>

#include "math/cpu/cpu_device.h"
#include "paddle_mini/config.h"

namespace paddle_mini {

// The threads and the GPU that a config asks for.
class Devices {
 public:
  explicit Devices(const Config& config);

  CpuDevice& host() { return host_; }
  Device& main() { return gpu_ ? *gpu_ : host_; }

 private:
  CpuDevice host_;
  std::unique_ptr<Device> gpu_;
};

}  // namespace paddle_mini
