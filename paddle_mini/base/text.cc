#include "paddle_mini/base/text.h"

#include <algorithm>
#include <numeric>

namespace paddle_mini {
namespace {

char Lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (Lower(letter) == Lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string Hex(unsigned char byte) {
  return {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
}

}  // namespace

void TextPart::AppendLetters(std::string& text, const void* letters) {
  text += static_cast<const char*>(letters);
}

std::string CatParts(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.AppendTo(text);
  return text;
}

std::string Short(double number, int digits) {
  const bool is_whole = std::abs(number) >= std::pow(10, digits - 1) && std::abs(number) < 1e9;
  if (is_whole) return Cat(std::llround(number));
  char text[32];
  return {text,
          std::to_chars(text, text + sizeof text, number, std::chars_format::general, digits).ptr};
}

std::string Json(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(letter);
    quoted += byte < 0x20 ? "\\u00" + Hex(byte) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string Align(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 120;
  size_t kept = std::min(text.size(), kLongest);
  // A cut inside a character would leave a message that is not UTF-8.
  while (kept < text.size() && kept > kLongest - 3 && (text[kept] & 0xc0) == 0x80) --kept;
  std::string quoted = "\"";
  for (const char letter : text.substr(0, kept)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      quoted += "\\x" + Hex(byte);
    } else {
      quoted += letter;
    }
  }
  return quoted + (text.size() > kLongest ? "...\"" : "\"");
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += Cat(i > 0 ? separator : "", parts[i]);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Lower);
  return lower;
}

std::string Count(size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return Cat("1 ", singular);
  return plural.empty() ? Cat(count, " ", singular, "s") : Cat(count, " ", plural);
}

const std::string* NearestName(std::string_view wrong, std::span<const std::string> names) {
  if (names.empty()) return nullptr;
  wrong = wrong.substr(0, 200);
  const auto nearest = std::ranges::min_element(
      names, {}, [&](const std::string& name) { return EditDistance(wrong, name); });
  const size_t allowed = std::min(wrong.size() / 3 + 1, nearest->size() / 2);
  return EditDistance(wrong, *nearest) <= allowed ? &*nearest : nullptr;
}

std::string Suggest(std::string_view wrong, std::span<const std::string> names) {
  constexpr size_t kMostListed = 40;
  if (names.empty()) return "There are none to choose from.";
  if (const std::string* nearest = NearestName(wrong, names))
    return Cat("Did you mean ", Quote(*nearest), "?");
  const size_t listed = std::min(names.size(), kMostListed);
  return Cat("Choose from: ", Join(names.first(listed), ", "),
             listed < names.size() ? ", ..." : ".");
}

}  // namespace paddle_mini
