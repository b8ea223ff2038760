#include "tests/ptx/executor/device_memory.h"

#include <cstring>
#include <new>
#include <string>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {

void Region::Reset(size_t bytes) {
  size_ = bytes;
  bytes_.reset(static_cast<std::byte*>(std::malloc(bytes + 1)));
  // calloc leaves the pages of a large history untouched until a kernel needs them.
  history_.reset(static_cast<RaceDetector::History*>(
      std::calloc(bytes / 4 + 1, sizeof(RaceDetector::History))));
  if (!bytes_ || !history_) throw std::bad_alloc();
  std::memset(data(), 0xff, bytes);
}

uint64_t DeviceMemory::Allocate(size_t bytes) {
  allocations_.push_back({bytes});
  return kFirstAddress + ((allocations_.size() - 1) << kOffsetBits);
}

void DeviceMemory::Free(uint64_t address) {
  const uint64_t number = (address - kFirstAddress) >> kOffsetBits;
  if (number >= allocations_.size() || OffsetOf(address) != 0 || allocations_[number].is_freed)
    throw Fault("it frees memory that is not allocated");
  allocations_[number].is_freed = true;
  allocations_[number].region = {};
}

std::byte* DeviceMemory::Locate(const void* pointer, size_t bytes) {
  if (bytes == 0) return nullptr;
  const auto address = reinterpret_cast<uint64_t>(pointer);
  return Find(address, bytes).data() + OffsetOf(address);
}

const Region& DeviceMemory::FindUnused(uint64_t address, size_t bytes) {
  // Rounding blames the right allocation for an address just before its start.
  constexpr uint64_t kHalfway = uint64_t{1} << (kOffsetBits - 1);
  const uint64_t number = (address - kFirstAddress + kHalfway) >> kOffsetBits;
  if (number >= allocations_.size()) {
    throw Fault(address < 4096 ? "it uses a null pointer"
                               : "it uses a host pointer, or another that is not the device's");
  }
  Allocation& allocation = allocations_[number];
  if (allocation.is_freed) throw Fault("it uses memory that has been freed");
  const auto offset = static_cast<int64_t>(address - kFirstAddress - (number << kOffsetBits));
  if (offset < 0 || offset + bytes > allocation.bytes) {
    throw Fault("it is out of bounds, with " + std::to_string(bytes) + " bytes at offset " +
                std::to_string(offset) + " in an allocation of " +
                std::to_string(allocation.bytes));
  }
  allocation.region.Reset(allocation.bytes);
  return allocation.region;
}

}  // namespace paddle_mini::ptx
