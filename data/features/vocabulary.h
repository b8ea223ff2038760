#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace paddle_mini {

// Numbers strings in order of first appearance, and counts them. Reading text is mostly looking up
// words, so this uses open addressing, which avoids std::unordered_map's pointer chasing.
class Vocabulary {
 public:
  Vocabulary() = default;

  template <class Names>
  explicit Vocabulary(const Names& names) {
    entries_.reserve(names.size());
    for (int i = 0; i < static_cast<int>(names.size()); ++i) Add(names[i]);
  }

  int Add(std::string_view name, int64_t times = 1) {
    if (2 * entries_.size() >= slots_.size()) Grow();
    const uint32_t hash = HashOf(name);
    Slot& slot = slots_[PlaceOf(name, hash)];
    if (slot.id < 0) {
      slot = {hash, size()};
      entries_.push_back({std::string(name), 0});
    }
    entries_[slot.id].count += times;
    return slot.id;
  }

  // -1 if it is not here.
  int Find(std::string_view name) const {
    return slots_.empty() ? -1 : slots_[PlaceOf(name, HashOf(name))].id;
  }

  int size() const { return static_cast<int>(entries_.size()); }
  const std::string& name(int id) const { return entries_[id].name; }
  int64_t count(int id) const { return entries_[id].count; }

  // Not counting the text of long names.
  size_t Bytes() const {
    return entries_.capacity() * sizeof(Entry) + slots_.size() * sizeof(Slot);
  }

  void Merge(const Vocabulary& more) {
    for (const Entry& entry : more.entries_) Add(entry.name, entry.count);
  }

  void Transfer(auto& wire) { wire(entries_, slots_); }

 private:
  struct Entry {
    std::string name;
    int64_t count;

    void Transfer(auto& wire) { wire(name, count); }
  };

  struct Slot {
    uint32_t hash = 0;
    int id = -1;
  };

  static uint32_t HashOf(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  // The slot that has the name, or else the free one where it belongs.
  size_t PlaceOf(std::string_view name, uint32_t hash) const {
    for (size_t place = hash;; ++place) {
      const Slot slot = slots_[place &= slots_.size() - 1];
      if (slot.id < 0 || (slot.hash == hash && entries_[slot.id].name == name)) return place;
    }
  }

  void Grow() {
    std::vector<Slot> old(std::max<size_t>(2 * slots_.size(), 8));
    old.swap(slots_);
    for (const Slot slot : old) {
      if (slot.id >= 0) slots_[PlaceOf(entries_[slot.id].name, slot.hash)] = slot;
    }
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;  // A power of two of them, at most half in use.
};

}  // namespace paddle_mini
