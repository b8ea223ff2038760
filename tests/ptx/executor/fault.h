#pragma once

#include <stdexcept>

namespace paddle_mini::ptx {

// A mistake in work given to the device, or PTX that the executor does not know.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace paddle_mini::ptx
