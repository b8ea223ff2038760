#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "math/view.h"

namespace paddle_mini {

// c = a b, or c += a b, where either factor may be read transposed.
struct Product {
  ConstMatrixView a;
  ConstMatrixView b;
  MatrixView c;
  bool transpose_a = false;
  bool transpose_b = false;
  bool add = false;

  int depth() const { return transpose_a ? a.rows : a.cols; }
};

// Where matrices live and kernels run: memory, matrix products, and little else. All other
// arithmetic goes through the launchers in math/launch.h. Work takes effect in the order given, but
// only Download and Wait are sure to return after it has.
class Device {
 public:
  enum class Kind { kCpu, kCuda, kSimulated };  // No device is kSimulated, but plugins may name it.

  explicit Device(Kind kind) : kind_(kind) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  Kind kind() const { return kind_; }
  bool is_host() const { return kind_ == Kind::kCpu; }

  // Throws std::bad_alloc when the device is full.
  virtual void* Allocate(size_t bytes) = 0;
  virtual void Free(void* memory) noexcept = 0;
  virtual size_t MemoryBytes() const = 0;

  // The caller may reuse `from` as soon as this returns.
  virtual void Upload(void* to, const void* from, size_t bytes) = 0;
  virtual void Download(void* to, const void* from, size_t bytes) = 0;
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  virtual void FillBytes(void* to, uint8_t byte, size_t bytes) = 0;

  virtual void Multiply(const Product& product) = 0;
  virtual void Wait() {}

  // Runs `step`, or replays a recording of an earlier one with the same `owner` and `shapes`. So
  // whatever else differs between such steps has to be in device memory, a step may not upload or
  // download, and nothing may rely on what it leaves on the host.
  virtual void RunStep(const void* /*owner*/, std::span<const int> /*shapes*/,
                       const std::function<void()>& step) {
    step();
  }

 private:
  Kind kind_;
};

}  // namespace paddle_mini
