#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace paddle_mini {

// A sparse map from hash buckets to numbers.
class BucketMap {
 public:
  // It starts at 0.
  int64_t& operator[](int bucket) {
    if (2 * size_ >= slots_.size()) Grow();
    Slot& slot = slots_[PlaceOf(bucket)];
    if (slot.bucket < 0) {
      slot = {bucket, 0};
      ++size_;
    }
    return slot.number;
  }

  // -1 if it is not here.
  int64_t Find(int bucket) const { return slots_.empty() ? -1 : slots_[PlaceOf(bucket)].number; }

  // In rising order.
  std::vector<int> Buckets() const {
    std::vector<int> buckets;
    for (const Slot& slot : slots_) {
      if (slot.bucket >= 0) buckets.push_back(slot.bucket);
    }
    std::ranges::sort(buckets);
    return buckets;
  }

  size_t Bytes() const { return slots_.size() * sizeof(Slot); }

  // Adds up the numbers.
  void Merge(const BucketMap& more) {
    // Filling a smaller table in the order of a larger one would make long runs of slots.
    while (slots_.size() < more.slots_.size()) Grow();
    for (const Slot& slot : more.slots_) {
      if (slot.bucket >= 0) (*this)[slot.bucket] += slot.number;
    }
  }

  // Gives a place to the other's buckets, and leaves the numbers as they are.
  void Include(const BucketMap& other) {
    for (const int bucket : other.Buckets()) (*this)[bucket];
  }

  void Transfer(auto& wire) { wire(slots_, size_); }

 private:
  struct Slot {
    int bucket = -1;
    int64_t number = -1;
  };

  // The slot that has the bucket, or else the free one where it belongs. A bucket is a hash
  // already.
  size_t PlaceOf(int bucket) const {
    for (size_t place = bucket;; ++place) {
      const int found = slots_[place &= slots_.size() - 1].bucket;
      if (found == bucket || found < 0) return place;
    }
  }

  void Grow() {
    std::vector<Slot> old(std::max<size_t>(2 * slots_.size(), 8));
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.bucket >= 0) slots_[PlaceOf(slot.bucket)] = slot;
    }
  }

  std::vector<Slot> slots_;  // A power of two of them, at most half in use.
  size_t size_ = 0;
};

}  // namespace paddle_mini
