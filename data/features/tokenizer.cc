#include "data/features/tokenizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>

namespace paddle_mini {
namespace {

enum class Role { kSpace, kLetter, kWord };

Role RoleOf(int32_t code) {
  if (code < 0x80)
    return (code >= 'a' && code <= 'z') || (code >= '0' && code <= '9') ? Role::kLetter
                                                                        : Role::kSpace;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_SO) return Role::kWord;  // Emoji.
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return Role::kSpace;
  // Kana and Chinese characters.
  const bool stands_alone =
      (code >= 0x3040 && code <= 0x9fff) || (code >= 0x20000 && code <= 0x3ffff);
  return stands_alone ? Role::kWord : Role::kLetter;
}

const uint8_t* Bytes(const char* text) { return reinterpret_cast<const uint8_t*>(text); }

}  // namespace

bool Tokenizer::Cut(std::string_view text) {
  // Folding ASCII needs no tables, and is several times as fast.
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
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
  for (const char* next = start; next < end;) {
    int32_t code = *Bytes(next);
    const char* here = next;
    next += code < 0x80 ? 1 : utf8proc_iterate(Bytes(next), end - next, &code);
    const Role role = RoleOf(code);
    if (role == Role::kLetter) continue;
    if (start < here) words_.emplace_back(start, here);
    if (role == Role::kWord) words_.emplace_back(here, next);
    start = next;
  }
  if (start < end) words_.emplace_back(start, end);
  return true;
}

}  // namespace paddle_mini
