#pragma once

#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Building messages and reading numbers. Nothing here depends on the locale.

namespace paddle_mini {

// The shortest text that reads back as the same number.
template <class T>
requires std::is_arithmetic_v<T>
void Append(std::string& text, T number) {
  char digits[32];
  text.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
}
inline void Append(std::string& text, char letter) { text += letter; }
inline void Append(std::string& text, std::string_view more) { text += more; }

// Borrows anything that Append takes. Messages are built from these, out of line, because a copy
// of the code for each message's own list of types took a seventh of the library.
class TextPart {
 public:
  explicit TextPart(const char* text) : value_(text), append_(AppendLetters) {}
  template <class T>
  explicit TextPart(const T& value) : value_(&value), append_(AppendValue<T>) {}

  void AppendTo(std::string& text) const { append_(text, value_); }

 private:
  static void AppendLetters(std::string& text, const void* letters);
  template <class T>
  static void AppendValue(std::string& text, const void* value) {
    Append(text, *static_cast<const T*>(value));
  }

  const void* value_;
  void (*append_)(std::string&, const void*);
};

std::string CatParts(std::initializer_list<TextPart> parts);

template <class... Parts>
std::string Cat(const Parts&... parts) {
  return CatParts({TextPart(parts)...});
}

// To so many significant digits, for people to read. Below a billion it keeps every whole digit.
std::string Short(double number, int digits = 4);

// As JSON: a string, or a number, which is null unless it is finite.
std::string Json(std::string_view text);
template <class T>
requires std::is_floating_point_v<T> std::string Json(T number) {
  return std::isfinite(number) ? Cat(number) : "null";
}

// Lines of cells, padded so that the columns line up.
std::string Align(const std::vector<std::vector<std::string>>& rows);

// In double quotes, with control characters escaped and anything very long cut short.
std::string Quote(std::string_view text);

std::string Join(std::span<const std::string> parts, std::string_view separator);

// Keeps empty parts.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::string_view Trim(std::string_view text);

// It changes only ASCII letters.
std::string LowerCase(std::string_view text);

// Windows programs start UTF-8 files with one.
inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

// "1 row", "2 rows".
std::string Count(size_t count, std::string_view singular, std::string_view plural = {});

// The one of `names` that `wrong` may be a misspelling of, or null.
const std::string* NearestName(std::string_view wrong, std::span<const std::string> names);

// A sentence that offers the nearest of `names`, or lists them if none is near.
std::string Suggest(std::string_view wrong, std::span<const std::string> names);

// The whole of `text` as a number, or nothing. NaN and infinity parse.
template <class T>
std::optional<T> Parse(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  T number{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace paddle_mini
