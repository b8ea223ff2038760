#pragma once

#include "paddle_mini/base/text.h"

namespace paddle_mini {

// A JSON array of what `to_json` gives for each item.
std::string JsonList(const auto& items, const auto& to_json) {
  std::string text = "[";
  for (const auto& item : items) (text += text.size() > 1 ? ", " : "") += to_json(item);
  return text += ']';
}

// The same for strings or numbers.
std::string JsonList(const auto& items) {
  return JsonList(items, []<class T>(const T& item) {
    if constexpr (std::is_integral_v<T>) {
      return Cat(item);
    } else {
      return Json(item);
    }
  });
}

class JsonObject {
 public:
  JsonObject& Add(std::string_view key, std::string_view json) {
    (text_ += Cat(text_.size() > 1 ? ", " : "", Json(key), ": ")) += json;
    return *this;
  }

  std::string Text() const { return text_ + '}'; }

 private:
  std::string text_ = "{";
};

}  // namespace paddle_mini
