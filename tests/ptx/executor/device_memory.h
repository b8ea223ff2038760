#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "tests/ptx/executor/race_detector.h"

namespace paddle_mini::ptx {

// Bytes that start as NaN, with a history for each word of four.
class Region {
 public:
  void Reset(size_t bytes);

  size_t size() const { return size_; }
  std::byte* data() const { return bytes_.get(); }
  RaceDetector::History* history() const { return history_.get(); }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  size_t size_ = 0;
  std::unique_ptr<std::byte, Free> bytes_;
  std::unique_ptr<RaceDetector::History, Free> history_;
};

// Global memory. An address is an allocation's number above an offset, and is not one that the host
// can map, so the host faults if it reads through it. No number is given out twice, so every access
// outside a live allocation is caught, however far it goes.
class DeviceMemory {
 public:
  static constexpr int kOffsetBits = 36;
  static constexpr uint64_t kFirstAddress = uint64_t{1} << 62;

  uint64_t Allocate(size_t bytes);
  void Free(uint64_t address);

  static bool IsDeviceAddress(uint64_t address) { return address >> 62 == 1; }
  static uint64_t OffsetOf(uint64_t address) { return address % (uint64_t{1} << kOffsetBits); }

  // The region that has all of the `bytes` from `address`. Throws a Fault if there is none.
  const Region& Find(uint64_t address, size_t bytes) {
    const uint64_t number = (address - kFirstAddress) >> kOffsetBits;
    if (number < allocations_.size() &&
        OffsetOf(address) + bytes <= allocations_[number].region.size())
      return allocations_[number].region;
    return FindUnused(address, bytes);
  }

  // Where the host keeps those bytes.
  std::byte* Locate(const void* pointer, size_t bytes);

 private:
  struct Allocation {
    size_t bytes;
    bool is_freed = false;
    Region region = {};  // Empty until it is used, which cuBLAS's large workspace never is.
  };

  const Region& FindUnused(uint64_t address, size_t bytes);

  std::vector<Allocation> allocations_;
};

}  // namespace paddle_mini::ptx
