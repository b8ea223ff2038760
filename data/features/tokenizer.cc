#include "data/features/tokenizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace paddle_mini {
namespace {

enum class LetterKind { kSpace, kLetter, kSymbol, kWord };

constexpr std::array<LetterKind, 256> kAsciiKinds = [] {
  std::array<LetterKind, 256> kinds = {};
  for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyz0123456789"))
    kinds[letter] = LetterKind::kLetter;
  for (const char symbol : std::string_view("#$%&*+<=>@|~")) kinds[symbol] = LetterKind::kSymbol;
  return kinds;
}();

LetterKind KindOfLetter(int32_t code) {
  if (code < 0x80) return kAsciiKinds[code];
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_SO) return LetterKind::kWord;  // Emoji.
  if (category == UTF8PROC_CATEGORY_SM || category == UTF8PROC_CATEGORY_SC)
    return LetterKind::kSymbol;
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return LetterKind::kSpace;
  // Kana and Chinese characters.
  const bool stands_alone =
      (code >= 0x3040 && code <= 0x9fff) || (code >= 0x20000 && code <= 0x3ffff);
  return stands_alone ? LetterKind::kWord : LetterKind::kLetter;
}

// The length of the punctuation at `at` that means something, or 0: a face such as :), the minus of
// -5 or A-, or the point of .NET.
size_t SignAt(std::string_view text, size_t at) {
  const auto letter = [&](size_t place) { return place < text.size() ? text[place] : ' '; };
  const char own = text[at], before = letter(at - 1), next = letter(at + 1);
  if (own == '-') {
    const bool is_grade = before >= 'a' && before <= 'z' && letter(at - 2) == ' ' && next == ' ';
    return is_grade || (before == ' ' && next >= '0' && next <= '9') ? 1 : 0;
  }
  if (own == '.') return before == ' ' && next >= 'a' && next <= 'z' ? 1 : 0;
  if (own != ':' && own != ';') return 0;
  const size_t mouth = next == '-' ? 2 : 1;
  return letter(at + mouth) == ')' || letter(at + mouth) == '(' ? mouth + 1 : 0;
}

const uint8_t* Bytes(const char* text) { return reinterpret_cast<const uint8_t*>(text); }

}  // namespace

bool Tokenizer::Cut(std::string_view text) {
  // Folding ASCII needs no tables, and is several times as fast.
  if (std::accumulate(text.begin(), text.end(), uint8_t{0}, std::bit_or<uint8_t>()) < 0x80) {
    folded_ = text;
    for (char& letter : folded_)
      letter = static_cast<char>(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
  } else {
    constexpr int kFolding =
        UTF8PROC_STABLE | UTF8PROC_COMPAT | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    uint8_t* mapped = nullptr;
    const auto size = utf8proc_map(Bytes(text.data()), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(kFolding));
    if (size < 0) return false;
    folded_.assign(mapped, mapped + size);
    std::free(mapped);
  }
  words_.clear();
  const char *start = folded_.data(), *end = start + folded_.size();
  LetterKind run = LetterKind::kSpace;  // That of the characters from `start` on.
  for (const char* next = start; next < end;) {
    int32_t code = *Bytes(next);
    const char* here = next;
    next += code < 0x80 ? 1 : utf8proc_iterate(Bytes(next), end - next, &code);
    LetterKind kind = KindOfLetter(code);
    if (kind == LetterKind::kSymbol && !keeps_symbols_) kind = LetterKind::kSpace;
    if (const size_t sign = kind == LetterKind::kSpace && code != ' ' && keeps_symbols_
                                ? SignAt(folded_, here - folded_.data())
                                : 0) {
      kind = LetterKind::kWord;
      next = here + sign;
    }
    // Most characters continue a word. The string's final zero ends that.
    while (kind == LetterKind::kLetter && kAsciiKinds[*Bytes(next)] == LetterKind::kLetter) ++next;
    if (kind == run && kind != LetterKind::kWord) continue;
    if (run != LetterKind::kSpace) words_.emplace_back(start, here);
    start = here;
    run = kind;
  }
  if (run != LetterKind::kSpace) words_.emplace_back(start, end);
  return true;
}

}  // namespace paddle_mini
