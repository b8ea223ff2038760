#include "model/pretrained/json_node.h"

#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <filesystem>

#include "paddle_mini/base/files.h"

namespace paddle_mini {

JsonNode JsonNode::Parse(const std::string& text, const std::string& file) {
  const auto root = std::make_shared<Value>();
  const auto status = google::protobuf::util::JsonStringToMessage(
      std::string(WithoutByteOrderMark(text)), root.get());
  if (!status.ok()) {
    Fail(file, ": it is not valid JSON: ", Trim(Split(std::string(status.message()), '\n')[0]),
         " Download it again.");
  }
  JsonNode node;
  node.root_ = root;
  node.value_ = root.get();
  node.file_ = file;
  return node;
}

JsonNode JsonNode::Read(const std::string& path) {
  return Parse(ReadSmallFile(path, "pretrained model's file"), path);
}

JsonNode JsonNode::ReadIfThere(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored))
             ? Read(path)
             : Parse("null", path);
}

JsonNode JsonNode::Child(const Value* value, const std::string& key) const {
  JsonNode child = *this;
  child.value_ = value;
  child.key_ = key_.empty() ? key : Cat(key_, ".", key);
  return child;
}

JsonNode JsonNode::operator[](const std::string& key) const {
  if (!*this) return Child(nullptr, key);
  if (!value_->has_struct_value()) Reject("an object");
  const auto& fields = value_->struct_value().fields();
  const auto found = fields.find(key);
  return Child(found == fields.end() ? nullptr : &found->second, key);
}

std::vector<JsonNode> JsonNode::Items() const {
  std::vector<JsonNode> items;
  if (!*this) return items;
  if (!value_->has_list_value()) Reject("a list");
  for (const Value& item : value_->list_value().values())
    items.push_back(Child(&item, Cat(items.size())));
  return items;
}

std::map<std::string, JsonNode> JsonNode::Fields() const {
  std::map<std::string, JsonNode> fields;
  if (!*this) return fields;
  if (!value_->has_struct_value()) Reject("an object");
  for (const auto& field : value_->struct_value().fields())
    fields.emplace(field.first, Child(&field.second, field.first));
  return fields;
}

std::string JsonNode::Text(const std::optional<std::string>& fallback) const {
  if (!*this && fallback) return *fallback;
  if (!is_text()) Reject("a string");
  return value_->string_value();
}

double JsonNode::Number(std::optional<double> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!value_ || !value_->has_number_value()) Reject("a number");
  return value_->number_value();
}

int64_t JsonNode::Integer(int64_t least, int64_t most, std::optional<int64_t> fallback) const {
  if (!*this && fallback) return *fallback;
  const double number = Number();
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most))
    Reject(Cat("a whole number from ", least, " to ", most));
  return static_cast<int64_t>(number);
}

bool JsonNode::Flag(bool fallback) const {
  if (!*this) return fallback;
  if (!value_->has_bool_value()) Reject("true or false");
  return value_->bool_value();
}

void JsonNode::Reject(const std::string& need) const {
  const std::string found = !*this                       ? "missing"
                            : is_text()                  ? Quote(value_->string_value())
                            : value_->has_number_value() ? Cat(value_->number_value())
                            : value_->has_bool_value()   ? (value_->bool_value() ? "true" : "false")
                            : value_->has_list_value()   ? "a list"
                                                         : "an object";
  Fail(file_, ": ", key_.empty() ? "its content" : key_, " is ", found, ", but needs to be ", need,
       ". Use another model or, if the file is damaged, download it again.");
}

}  // namespace paddle_mini
