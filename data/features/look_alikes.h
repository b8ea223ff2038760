#pragma once

#include <unordered_map>

#include "data/features/tokenizer.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {

// Finds labels that differ only in case, in Unicode form or by a full stop at the end.
class LookAlikes {
 public:
  LookAlikes() = default;

  explicit LookAlikes(const auto& labels) {
    for (const std::string& label : labels) Add(label);
  }

  // Returns what Find would have. The label has to outlive this.
  const std::string* Add(const std::string& label) {
    const auto [found, is_new] = labels_.emplace(Plain(label), &label);
    return is_new ? nullptr : found->second;
  }

  // The first that was added and looks like this one, or null.
  const std::string* Find(const std::string& label) {
    const auto found = labels_.find(Plain(label));
    return found == labels_.end() ? nullptr : found->second;
  }

 private:
  std::string Plain(const std::string& label) {
    if (Parse<double>(label) || !tokenizer_.Cut(label)) return label;
    std::string plain(tokenizer_.folded());
    if (plain.ends_with('.')) plain.pop_back();
    return plain;
  }

  Tokenizer tokenizer_;
  std::unordered_map<std::string, const std::string*> labels_;
};

}  // namespace paddle_mini
