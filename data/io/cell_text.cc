#include "data/io/cell_text.h"

#include <utf8proc.h>

#include <algorithm>

#include "data/table.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kDigits = "0123456789";

template <class T>
std::string SpellFixed(T number) {
  char digits[400];  // The smallest double has 324 decimals.
  return {digits,
          std::to_chars(digits, std::end(digits), number + T{0}, std::chars_format::fixed).ptr};
}

bool Remove(std::string& text, std::string_view part) {
  const size_t at = text.find(part);
  if (at != std::string::npos) text.erase(at, part.size());
  return at != std::string::npos;
}

// $, €, R$, or a code and a space, as in "USD 12".
bool IsCurrency(std::string_view prefix) {
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  const std::string_view sign = Trim({std::ranges::find_if_not(prefix, is_capital), prefix.end()});
  int32_t code = 0;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(sign.data()), std::ssize(sign), &code);
  const bool is_code = prefix == "USD " || prefix == "EUR " || prefix == "GBP " || prefix == "CHF ";
  return is_code || (bytes == std::ssize(sign) && utf8proc_category(code) == UTF8PROC_CATEGORY_SC);
}

// Whether each `mark` has three digits after it, as it does between thousands.
bool GroupsThousands(std::string_view whole_part, char mark) {
  const std::vector<std::string_view> groups = Split(whole_part, mark);
  return groups.size() > 1 && groups[0].size() <= 3 && !groups[0].starts_with('0') &&
         std::all_of(groups.begin() + 1, groups.end(), [](auto part) { return part.size() == 3; });
}

// Digits with commas, points or spaces among them. It is NaN if they may mean two things, as 1,234
// and €1.234 may. With no unit, a decimal comma is for decimal_mark to settle.
std::optional<double> ParseMarkedNumber(std::string number, const std::string& unit) {
  const size_t comma = number.rfind(','), point = number.rfind('.');
  const bool has_comma = comma != number.npos, has_point = point != number.npos;
  if (has_comma && !unit.empty() && (has_point ? point < comma : !GroupsThousands(number, ','))) {
    std::erase_if(number, [](char letter) { return letter == '.' || letter == ' '; });
    std::ranges::replace(number, ',', '.');
    return Parse<double>(number);
  }
  const bool is_english =
      has_point ? comma < point : unit == "$" || unit == "£" || number.find(',') < comma;
  const bool is_clear =
      number.find(' ') == number.npos &&
      (has_comma ? is_english && GroupsThousands(std::string_view(number).substr(0, point), ',')
                 : unit != "€" || !GroupsThousands(number, '.'));
  std::erase_if(number, [](char letter) { return letter == ',' || letter == ' '; });
  const std::optional<double> value = Parse<double>(number);
  return value && !is_clear ? NAN : value;
}

// Python prints NumPy's values as np.str_('a') and np.int64(3), and once printed text as u'a'.
bool TakeWrapper(std::string_view& text) {
  if (text.starts_with("u'")) text.remove_prefix(1);
  const size_t open = text.starts_with("np.") ? text.find('(') : text.npos;
  if (open != text.npos) text.remove_prefix(open + 1);
  return open != text.npos;
}

// Takes what follows a backslash. JSON writes a rare character as a pair of \uXXXX.
void TakeEscape(std::string_view& text, std::string& item) {
  const auto hex = [&](size_t at) {
    int32_t unit = -1;
    if (text.size() >= at + 5 && text[at] == 'u')
      std::from_chars(&text[at + 1], text.data() + at + 5, unit, 16);
    return unit;
  };
  int32_t code = hex(0);
  if (code < 0) {
    const size_t known = std::string_view("nrt").find(text[0]);
    item += known == std::string_view::npos ? text[0] : "\n\r\t"[known];
    return text.remove_prefix(1);
  }
  const bool is_pair = code >> 10 == 0x36 && hex(6) >> 10 == 0x37;
  if (is_pair) code = 0x10000 + ((code & 0x3ff) << 10 | (hex(6) & 0x3ff));
  uint8_t bytes[4];
  item.append(bytes, bytes + utf8proc_encode_char(code, bytes));
  text.remove_prefix(is_pair ? 11 : 5);
}

// False if the quote is never closed.
bool TakeQuoted(std::string_view& text, std::string& item) {
  const char quote = text[0];
  for (text.remove_prefix(1); !text.empty();) {
    const char letter = text[0];
    text.remove_prefix(1);
    if (letter == quote) return true;
    letter == '\\' && !text.empty() ? TakeEscape(text, item) : item.push_back(letter);
  }
  return false;
}

}  // namespace

bool IsMissing(std::string_view cell) {
  constexpr std::string_view kSpellings[] = {"",    "?",    "na",   "n/a",  "#n/a", "#na",
                                             "nan", "-nan", "null", "<na>", "none", "\\n"};
  cell = Trim(cell);
  if (cell == "NaT") return true;  // In any other case it is a word.
  return cell.size() <= 4 && (cell.empty() || cell.back() > '9') &&
         std::ranges::any_of(kSpellings, [&](auto spelling) { return SameName(cell, spelling); });
}

std::optional<double> ParseNumber(std::string_view cell) {
  if (const std::optional<double> number = Parse<double>(cell)) return number;
  if (SameName(cell, "true")) return 1;
  return SameName(cell, "false") ? std::optional(0.0) : std::nullopt;
}

std::string SpellNumber(double number) { return SpellFixed(number); }
std::string SpellNumber(float number) { return SpellFixed(number); }

std::string NameByValue(std::string_view name) {
  const double number = ParseNumber(Trim(name)).value_or(NAN);
  if (std::abs(number) < kExactWholeNumbers) return SpellNumber(number);
  return std::string(
      name.substr(0, name.size() - (std::isfinite(number) && name.ends_with(".0") ? 2 : 0)));
}

std::string IdByValue(std::string_view name) {
  const double number = ParseNumber(name).value_or(NAN);
  return number == std::floor(number) && !HasLeadingZero(name) ? NameByValue(name)
                                                               : std::string(name);
}

bool HasLeadingZero(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && cell.find_first_not_of(kDigits) == cell.npos;
}

std::optional<Quantity> ParseQuantity(std::string_view cell) {
  constexpr size_t kLongestCell = 48, kLongestUnit = 12;
  size_t first = cell.size() > kLongestCell ? cell.npos : cell.find_first_of(kDigits);
  if (first == cell.npos) return std::nullopt;
  if (first > 0 && cell[first - 1] == '.') --first;
  const size_t end = cell.find_last_of(kDigits) + 1;
  std::string before(cell.substr(0, first)), after(cell.substr(end));
  Remove(after, "\xc2\xa0");  // A no-break space.
  const bool is_negative =
      Remove(before, "-") || Remove(before, "\xe2\x88\x92") ||
      (after == "-" && Remove(after, "-")) ||
      (before.starts_with('(') && before.size() > 1 && Remove(after, ")") && Remove(before, "("));
  Remove(before, "+");
  if ((!before.empty() && !IsCurrency(before)) || after.size() > kLongestUnit) return std::nullopt;

  if (Trim(after).size() > 3 && after.ends_with('s')) after.pop_back();  // 1 year, 2 years.
  const std::string unit = Cat(Trim(before), Trim(after));
  const std::optional<double> size =
      ParseMarkedNumber(std::string(cell.substr(first, end - first)), unit);
  if (!size) return std::nullopt;
  return Quantity{is_negative ? -*size : *size, unit};
}

bool ParseList(std::string_view cell, std::vector<std::string>& items) {
  cell = Trim(cell);
  const bool is_call = cell == "set()" || cell.starts_with("c(");
  if (is_call) cell.remove_prefix(cell.find('('));
  if (cell.size() < 2) return false;
  const size_t bracket = std::string_view("[{(").find(cell.front());
  if (bracket == cell.npos || cell.back() != "]})"[bracket]) return false;
  std::string_view rest = Trim(cell.substr(1, cell.size() - 2));
  const auto is_quoted = [&] { return rest.starts_with('"') || rest.starts_with('\''); };
  // A word or a number in round brackets is no tuple.
  if (cell[0] == '(' && !is_call && !rest.empty() && rest.find(',') == rest.npos) return false;
  // NumPy puts only spaces between numbers.
  const bool are_spaced = rest.find_first_not_of("0123456789.e+- \n") == rest.npos;
  for (items.clear(); !rest.empty(); rest = Trim(rest.substr(rest.starts_with(',') ? 1 : 0))) {
    const bool is_wrapped = TakeWrapper(rest);
    if (is_quoted()) {
      if (!TakeQuoted(rest, items.emplace_back())) return false;
    } else {
      const std::string_view item = rest.substr(0, rest.find_first_of(is_wrapped   ? ")"
                                                                      : are_spaced ? " \n"
                                                                                   : ","));
      if (item.find_first_of("[]{}") != item.npos) return false;
      items.emplace_back(item == "null" || item == "None" ? "" : Trim(item));
      rest.remove_prefix(item.size());
    }
    rest = Trim(rest.substr(is_wrapped && rest.starts_with(')') ? 1 : 0));
    if (!rest.empty() && rest[0] != ',' && !is_quoted() && !are_spaced) return false;
  }
  return true;
}

std::string SpellList(std::span<const std::string> items) {
  std::string text = "[";
  for (const std::string& item : items) text += Cat(text.size() > 1 ? ", " : "", Json(item));
  return text + "]";
}

}  // namespace paddle_mini
