#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

namespace paddle_mini {

// Decides when a device records a step, and keeps the recordings. See Device::RunStep.
template <class Recording>
class StepCache {
 public:
  // Recording costs a few steps' time, so it waits until a shape has shown that it recurs. The
  // first run has by then allocated all that the step needs.
  static constexpr int kRunsBeforeRecording = 1;
  static constexpr size_t kMostShapes = 512;

  // The recording to play, made by `record` when it is due; or null if the step is to be run.
  const Recording* Find(const void* owner, std::span<const int> shapes,
                        const std::function<Recording()>& record) {
    if (owner != owner_) entries_.clear();
    allocated_since_step_.clear();
    owner_ = owner;
    key_.assign(shapes.begin(), shapes.end());
    if (entries_.size() >= kMostShapes && !entries_.contains(key_)) {
      // Shapes that never recurred must not keep out one that will.
      std::erase_if(entries_, [](const auto& entry) { return !entry.second.recording; });
      if (entries_.size() >= kMostShapes) return nullptr;
    }
    if (!entries_[key_].recording) {
      if (entries_[key_].runs++ < kRunsBeforeRecording) return nullptr;
      Recording recording = record();
      entries_[key_].recording = std::move(recording);
    }
    return &*entries_[key_].recording;
  }

  void OnAllocate(const void* memory) { allocated_since_step_.insert(memory); }

  // A recording may point into any memory that is older than it is. So a test between passes can
  // grow buffers of its own, and the recordings stay.
  void OnFree(const void* memory) {
    if (allocated_since_step_.erase(memory) == 0) entries_.clear();
  }

 private:
  struct Entry {
    int runs = 0;
    std::optional<Recording> recording;
  };

  const void* owner_ = nullptr;
  std::vector<int> key_;
  std::map<std::vector<int>, Entry> entries_;
  std::set<const void*> allocated_since_step_;
};

}  // namespace paddle_mini
