#pragma once

#include <simdjson.h>

#include <functional>
#include <string>
#include <vector>

#include "data/io/cell_text.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {

// Numbers are kept as text, which simdjson does not check. Python writes NaN and Infinity.
inline bool IsJsonLiteral(std::string_view token) {
  if (token == "true" || token == "false" || token == "null" || token == "NaN") return true;
  const auto take = [&](std::string_view marks) {
    const bool found = !token.empty() && marks.find(token[0]) != marks.npos;
    token.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto take_digits = [&] {
    const size_t size = token.size();
    while (!token.empty() && token[0] >= '0' && token[0] <= '9') token.remove_prefix(1);
    return token.size() < size;
  };
  take("-");
  if (token == "Infinity") return true;
  if (!(take("0") || take_digits()) || (take(".") && !take_digits())) return false;
  if (take("eE") && (take("+-"), !take_digits())) return false;
  return token.empty();
}

// Takes JSON objects apart into the names and cells of a table. A file and a request to the server
// both go through it, so that they mean the same.
class JsonCells {
 public:
  static constexpr int kDeepest = 32;
  static constexpr size_t kLongestName = 1024;

  struct TooDeep : Error {
    using Error::Error;
  };

  // `place` starts a message, and `advice` ends one about broken JSON.
  JsonCells(std::function<std::string()> place, std::string_view advice)
      : place_(std::move(place)), advice_(advice) {}

  // It pads `text`, and borrows it.
  simdjson::ondemand::object Open(std::string& text) {
    const size_t size = text.size();
    text.append(simdjson::SIMDJSON_PADDING, ' ');
    name_.clear();
    document_ = Checked(parser_.iterate(text.data(), size, text.size()));
    return Checked(document_.get_object());
  }

  bool has_more_text() { return document_.current_location().error() == simdjson::SUCCESS; }

  // Calls visit(name, value) for each key. It has to read the value and return true, unless that is
  // an object. If it returns false, the object's own keys follow, with names such as "outer.inner".
  void VisitRow(simdjson::ondemand::object row, const auto& visit) {
    name_.clear();
    VisitFields(row, 1, visit);
    name_.clear();
  }

  // For a value that is not an object. The text lasts until the next call.
  std::string_view CellOf(simdjson::ondemand::value& value) {
    const std::string_view token = value.raw_json_token();
    if (!token.starts_with('[')) return ScalarOf(value);
    RequireShallow(depth_ + 1);
    bool is_flat = true;
    items_.clear();
    for (auto result : Checked(value.get_array())) {
      simdjson::ondemand::value item = Checked(std::move(result));
      const bool is_nested = SkipNested(item, depth_ + 2);
      if (!is_nested) items_.emplace_back(ScalarOf(item));
      is_flat &= !is_nested;
    }
    if (is_flat) return list_ = SpellList(items_);
    return Trim({token.data(), Checked(document_.current_location())});
  }

  std::string_view ScalarOf(simdjson::ondemand::value& value) const {
    const std::string_view token = Trim(value.raw_json_token());
    if (token.starts_with('"')) return Checked(value.get_string());
    if (!IsJsonLiteral(token))
      RejectSyntax(Quote(token) +
                   " is not a number, a string in double quotes, true, false or null");
    return token == "null" ? "" : token;
  }

  // Checks an array or an object all through. False if the value is neither.
  bool SkipNested(simdjson::ondemand::value& value, int depth) const {
    const std::string_view token = value.raw_json_token();
    if (!token.starts_with('[') && !token.starts_with('{')) return false;
    RequireShallow(depth);
    const auto skip = [&](simdjson::ondemand::value part) {
      if (!SkipNested(part, depth + 1)) ScalarOf(part);
    };
    if (token.starts_with('[')) {
      for (auto item : Checked(value.get_array())) skip(Checked(std::move(item)));
    } else {
      for (auto result : Checked(value.get_object())) {
        simdjson::ondemand::field field = Checked(std::move(result));
        Checked(field.unescaped_key());
        skip(field.value());
      }
    }
    return true;
  }

  template <class T>
  T Checked(simdjson::simdjson_result<T>&& result) const {
    if (result.error() != simdjson::SUCCESS) RejectSyntax(CauseOf(result.error()));
    return std::move(result).value_unsafe();
  }

  template <class... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    Fail(place_(), parts...);
  }

 private:
  static std::string_view CauseOf(simdjson::error_code error) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    return error == simdjson::UNCLOSED_STRING   ? "a string has no closing quote"
           : error == simdjson::UNESCAPED_CHARS ? "a string has a raw tab or control character"
           : error == simdjson::STRING_ERROR
               ? "a string has a backslash that starts no valid escape"
           : error == simdjson::UTF8_ERROR
               ? "it is not UTF-8"
               : "a comma, colon, bracket or double quote is missing or out of place";
  }

  [[noreturn]] void RejectSyntax(std::string_view cause) const {
    Reject("the JSON is broken", name_.empty() ? "" : " near the key " + Quote(name_), ": ", cause,
           ". ", advice_);
  }

  void RequireShallow(int depth) const {
    if (depth > kDeepest) {
      throw TooDeep(Cat(place_(), "objects and arrays may be nested up to ", kDeepest,
                        " deep, but ", name_.empty() ? "a value" : Quote(name_),
                        " goes deeper. Flatten it, or leave it out."));
    }
  }

  void VisitFields(simdjson::ondemand::object object, int depth, const auto& visit) {
    RequireShallow(depth);
    if (depth > 1) name_ += '.';
    const size_t prefix = name_.size();
    for (auto result : object) {
      simdjson::ondemand::field field = Checked(std::move(result));
      const std::string_view key = Checked(field.unescaped_key());
      name_.resize(prefix);
      name_ += key;
      if (name_.size() > kLongestName) {
        Reject("a column's name may have up to ", kLongestName, " bytes, but ", Quote(name_),
               " has ", name_.size(), ". Shorten its keys.");
      }
      depth_ = depth;
      if (!visit(std::string_view(name_), field.value()))
        VisitFields(Checked(field.value().get_object()), depth + 1, visit);
    }
  }

  std::function<std::string()> place_;
  std::string_view advice_;
  int depth_ = 1;  // Of the object that is being visited.
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
  std::string name_, list_;
  std::vector<std::string> items_;
};

}  // namespace paddle_mini
