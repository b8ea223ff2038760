#include "data/features/word_pieces.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "data/features/bert_letters.h"

namespace paddle_mini {
namespace {

// Takes the first character off `text`. It is negative if the bytes are not UTF-8.
int32_t TakeCode(std::string_view& text) {
  int32_t code = static_cast<unsigned char>(text[0]);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  text.remove_prefix(
      code < 0x80 ? 1 : std::max<ssize_t>(utf8proc_iterate(bytes, std::ssize(text), &code), 1));
  return code;
}

void AppendCode(int32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(code, bytes));
}

bool PartsWords(int32_t code) {
  return code < 0x80 ? code == ' ' || (code >= '\t' && code <= '\r') : IsWideSpace(code);
}

bool IsControl(int32_t code) {
  if (code >= 0x80) return IsUnprinted(code);
  return (code < ' ' || code == 0x7f) && code != '\t' && code != '\n' && code != '\r';
}

bool StandsAlone(int32_t code) {
  if (code >= 0x80) return IsWidePunctuation(code);
  const bool is_letter = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
  return code > ' ' && code < 0x7f && !is_letter && (code < '0' || code > '9');
}

int CombiningClass(int32_t code) {
  return code < 0x80 ? 0 : utf8proc_get_property(code)->combining_class;
}

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

WordPieceTokenizer::WordPieceTokenizer(const WordPieceConfig& config, const Vocabulary& tokens)
    : config_(config),
      tokens_(tokens),
      unknown_(tokens.Find(config.unknown_token())),
      num_pieces_(config.has_num_pieces() ? config.num_pieces() : tokens.size()) {
  for (const std::string& token : config.verbatim_token())
    verbatim_.push_back({token, tokens.Find(token)});
  for (const std::string& token : config.normalized_token()) {
    if (Normalize(token)) normalized_.push_back({normal_, tokens.Find(token)});
  }
  for (std::vector<WholeToken>* whole : {&verbatim_, &normalized_})
    std::erase_if(*whole,
                  [](const WholeToken& token) { return token.id < 0 || token.text.empty(); });
}

// Of the tokens that start at one place, the longest wins.
void WordPieceTokenizer::SplitAt(const std::vector<WholeToken>& tokens, std::string_view text,
                                 std::vector<int>& ids, const auto& cut_between) {
  std::array<bool, 256> starts_token = {};
  for (const WholeToken& token : tokens) starts_token[static_cast<uint8_t>(token.text[0])] = true;
  size_t done = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at < done || !starts_token[static_cast<uint8_t>(text[at])]) continue;
    const WholeToken* longest = nullptr;
    for (const WholeToken& token : tokens) {
      if (text.substr(at).starts_with(token.text) &&
          (!longest || token.text.size() > longest->text.size()))
        longest = &token;
    }
    if (!longest) continue;
    cut_between(text.substr(done, at - done));
    ids.push_back(longest->id);
    done = at + longest->text.size();
  }
  cut_between(text.substr(done));
}

bool WordPieceTokenizer::Cut(std::string_view text, std::vector<int>& ids) {
  ids.clear();
  bool is_valid = true;
  SplitAt(verbatim_, text, ids, [&](std::string_view raw) {
    is_valid = is_valid && Normalize(raw);
    if (is_valid)
      SplitAt(normalized_, normal_, ids, [&](std::string_view rest) { CutWords(rest, ids); });
  });
  return is_valid;
}

// With strip_accents, it is decomposed, and its marks go in their canonical order.
void WordPieceTokenizer::AddLetter(int32_t code) {
  if (code < 0x80 || !config_.strip_accents()) return codes_.push_back(code);
  constexpr int kMostParts = 8, kMostMarksInOrder = 32;
  int32_t parts[kMostParts];
  const auto count = utf8proc_decompose_char(code, parts, kMostParts, UTF8PROC_DECOMPOSE, nullptr);
  for (const int32_t part : std::span(parts).first(std::clamp<ssize_t>(count, 0, kMostParts))) {
    const int own = CombiningClass(part);
    auto place = codes_.end();
    const auto limit = place - std::min<ssize_t>(std::ssize(codes_), kMostMarksInOrder);
    while (own > 0 && place != limit && CombiningClass(place[-1]) > own) --place;
    codes_.insert(place, part);
  }
}

bool WordPieceTokenizer::Normalize(std::string_view text) {
  codes_.clear();
  while (!text.empty()) {
    const int32_t code = TakeCode(text);
    if (code < 0) return false;
    if (config_.clean_text() && IsControl(code)) continue;
    const bool is_word = code >= 0x80 && config_.split_ideographs() && IsIdeograph(code);
    if (is_word) codes_.push_back(' ');
    AddLetter(config_.clean_text() && PartsWords(code) ? ' ' : code);
    if (is_word) codes_.push_back(' ');
  }
  constexpr int32_t kDottedCapitalI = 0x130, kDotAbove = 0x307;
  normal_.clear();
  for (const int32_t code : codes_) {
    if (code >= 0x80 && config_.strip_accents() && IsAccent(code)) continue;
    AppendCode(config_.lowercase() ? utf8proc_tolower(code) : code, normal_);
    if (config_.lowercase() && code == kDottedCapitalI) AppendCode(kDotAbove, normal_);
  }
  return true;
}

void WordPieceTokenizer::CutWords(std::string_view text, std::vector<int>& ids) {
  const char* word = text.data();
  while (!text.empty()) {
    const char* letter = text.data();
    const int32_t code = TakeCode(text);
    const bool is_space = PartsWords(code);
    if (!is_space && !StandsAlone(code)) continue;
    CutWord({word, letter}, ids);
    if (!is_space) CutWord({letter, text.data()}, ids);
    word = text.data();
  }
  CutWord({word, text.data()}, ids);
}

// A word that cannot be covered by pieces is unknown as a whole.
void WordPieceTokenizer::CutWord(std::string_view word, std::vector<int>& ids) {
  if (std::ranges::count_if(word, StartsCharacter) > config_.max_word_length())
    return ids.push_back(unknown_);
  const size_t before = ids.size();
  for (size_t begin = 0, end = word.size(); begin < word.size();) {
    piece_.assign(begin == 0 ? std::string_view() : config_.continuation())
        .append(word, begin, end - begin);
    if (const int id = tokens_.Find(piece_); id >= 0 && id < num_pieces_) {
      ids.push_back(id);
      begin = std::exchange(end, word.size());
      continue;
    }
    while (--end > begin && !StartsCharacter(word[end])) continue;
    if (end > begin) continue;
    ids.resize(before);
    return ids.push_back(unknown_);
  }
}

}  // namespace paddle_mini
