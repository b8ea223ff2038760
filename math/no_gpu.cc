// The stand-in for math/cuda/ in a build without CUDA.

#include <stdexcept>

#include "math/gpu.h"

namespace paddle_mini {

std::unique_ptr<Device> OpenGpu(bool /*tf32*/, int /*index*/) {
  throw std::runtime_error(
      "this program was built without CUDA. Build it with `./dev build cuda`.");
}

}  // namespace paddle_mini
