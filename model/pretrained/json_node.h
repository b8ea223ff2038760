#pragma once

#include <google/protobuf/struct.pb.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "paddle_mini/base/error.h"

namespace paddle_mini {

// A value in a JSON file, or the lack of one. Reading it as what it is not fails with the file and
// the key. A null counts as absent, and so takes the default.
class JsonNode {
 public:
  static JsonNode Parse(const std::string& text, const std::string& file);
  static JsonNode Read(const std::string& path);
  static JsonNode ReadIfThere(const std::string& path);

  explicit operator bool() const { return value_ && !value_->has_null_value(); }
  const std::string& file() const { return file_; }
  JsonNode operator[](const std::string& key) const;
  std::vector<JsonNode> Items() const;
  std::map<std::string, JsonNode> Fields() const;
  bool is_text() const { return value_ && value_->has_string_value(); }

  std::string Text(const std::optional<std::string>& fallback = {}) const;
  double Number(std::optional<double> fallback = {}) const;
  int64_t Integer(int64_t least, int64_t most, std::optional<int64_t> fallback = {}) const;
  bool Flag(bool fallback) const;

  // As in: config.json: "hidden_size" is -3, but needs to be ...
  [[noreturn]] void Reject(const std::string& need) const;

 private:
  using Value = google::protobuf::Value;

  JsonNode Child(const Value* value, const std::string& key) const;

  std::shared_ptr<const Value> root_;
  const Value* value_ = nullptr;
  std::string file_;
  std::string key_;
};

}  // namespace paddle_mini
