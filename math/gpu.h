#pragma once

#include <memory>

#include "math/device.h"

namespace paddle_mini {

// One of the GPUs that CUDA shows this process: the `index`th, counting round. Throws
// std::runtime_error, saying why, if the build, the driver or the machine has none to give. `tf32`
// lets matrix products round their factors to 10 bits.
std::unique_ptr<Device> OpenGpu(bool tf32 = false, int index = 0);

}  // namespace paddle_mini
