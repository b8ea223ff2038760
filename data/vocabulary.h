#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace paddle_mini {

// Numbers strings in order of first appearance, and counts them.
class Vocabulary {
 public:
  Vocabulary() = default;

  template <class Names>
  explicit Vocabulary(const Names& names) {
    ids_.reserve(names.size());
    for (int i = 0; i < static_cast<int>(names.size()); ++i) Add(names[i]);
  }

  int Add(std::string_view name, int64_t times = 1) {
    auto found = ids_.find(name);
    if (found == ids_.end()) {
      found = ids_.emplace(name, size()).first;
      entries_.push_back({std::string(name), 0});
    }
    entries_[found->second].count += times;
    return found->second;
  }

  // -1 if it is not here.
  int Find(std::string_view name) const {
    const auto found = ids_.find(name);
    return found == ids_.end() ? -1 : found->second;
  }

  int size() const { return static_cast<int>(entries_.size()); }
  const std::string& name(int id) const { return entries_[id].name; }
  int64_t count(int id) const { return entries_[id].count; }

  void Merge(const Vocabulary& more) {
    for (const Entry& entry : more.entries_) Add(entry.name, entry.count);
  }

  void Transfer(auto& wire) {
    wire(entries_);
    for (auto id = static_cast<int>(ids_.size()); id < size(); ++id) ids_.emplace(name(id), id);
  }

 private:
  struct Entry {
    std::string name;
    int64_t count;

    void Transfer(auto& wire) { wire(name, count); }
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, int, Hash, std::equal_to<>> ids_;
  std::vector<Entry> entries_;
};

}  // namespace paddle_mini
