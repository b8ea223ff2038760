// A token a line and a blank line after each sentence: CoNLL's plain columns, and CoNLL-U.

#include <algorithm>
#include <array>

#include "data/reader.h"

namespace paddle_mini {
namespace {

constexpr std::array kConlluNames = {"id",    "form", "lemma",  "upos", "xpos",
                                     "feats", "head", "deprel", "deps", "misc"};
constexpr size_t kUpos = 3;

// A line with tabs is cut only at those, as a word may then hold a space.
std::vector<std::string_view> CellsOf(std::string_view line) {
  line = Trim(line);
  std::vector<std::string_view> cells = Split(line, line.find('\t') != line.npos ? '\t' : ' ');
  for (std::string_view& cell : cells) cell = Trim(cell);
  std::erase(cells, "");
  return cells;
}

// A word's "3", a multiword token's "3-4", or an empty node's "3.1".
bool IsConlluId(std::string_view cell) {
  const size_t mark = cell.find_first_of("-.");
  return Parse<unsigned>(cell.substr(0, mark)) &&
         (mark == cell.npos || Parse<unsigned>(cell.substr(mark + 1)));
}

bool EndsSentence(const std::vector<std::string_view>& cells) {
  return cells.empty() || cells[0] == "-DOCSTART-";
}

bool IsSurelyAToken(const std::vector<std::string_view>& cells) {
  return !EndsSentence(cells) && !cells[0].starts_with('#');
}

class ConllReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    table_ = {.path = call().path};
    sentences_ = TextColumn();
    sentences_before_ = num_sentences_;
    columns_.assign(columns_.size(), TextColumn());
    while (table_.num_rows == 0 && TakeLines()) {
      if (columns_.empty()) FindForm();
      for (int i = 0; i < lines_.size(); ++i) ReadLine(CellsOf(lines_[i]), first_line_ + i);
    }
    if (table_.num_rows > 0) NameColumns();
    return std::move(table_);
  }

  // Up to the end of a sentence, and far enough to show the file's form. False if there are none.
  bool TakeLines() {
    lines_ = TextColumn();
    first_line_ = file().line() + 1;
    for (bool shows_form = !columns_.empty(); const auto line = file().NextLine();) {
      lines_.Add(*line);
      shows_form = shows_form || IsSurelyAToken(CellsOf(*line));
      if (shows_form && Trim(*line).empty() && PieceIsFull()) break;
    }
    return lines_.size() > 0;
  }

  // Only lines that cannot be comments show it.
  void FindForm() {
    int lead = 0;  // Of those that start with an id, over those that do not.
    for (int i = 0; i < lines_.size(); ++i) {
      const std::vector<std::string_view> cells = CellsOf(lines_[i]);
      if (!IsSurelyAToken(cells)) continue;
      if (columns_.empty()) {
        columns_.resize(cells.size());
        form_line_ = first_line_ + i;
      }
      if (columns_.size() != kConlluNames.size()) return;
      lead += IsConlluId(cells[0]) ? 1 : -1;
    }
    is_conllu_ = !columns_.empty() && lead >= 0;
  }

  // In plain columns, # and #hashtag can be words.
  bool IsComment(const std::vector<std::string_view>& cells) const {
    const bool like_a_token =
        cells.size() == columns_.size() && !(cells.size() > 2 && cells[2] == "=");
    return cells[0].starts_with('#') && (is_conllu_ || (place_ == 0 && !like_a_token));
  }

  void ReadLine(const std::vector<std::string_view>& cells, int64_t line) {
    if (EndsSentence(cells)) place_ = 0;
    if (EndsSentence(cells) || IsComment(cells)) return;
    if (cells.size() != columns_.size()) {
      Fail(table_.path, ":", line, ": found ", Count(cells.size(), "column"), ", but line ",
           form_line_, " has ", columns_.size(),
           ". Give each token a line with the same columns, and separate them with tabs if a word "
           "holds a space.",
           table_.num_rows == 1 ? " To skip a title, set skip_rows." : "");
    }
    if (is_conllu_) {
      if (!IsConlluId(cells[0])) {
        Fail(table_.path, ":", line, ": found ", Quote(cells[0]),
             ", but a line of CoNLL-U starts with the word's number, or with # for a comment.");
      }
      if (!Parse<unsigned>(cells[0])) return;
      if (cells[0] == "1") place_ = 0;
    }
    if (place_++ == 0) ++num_sentences_;
    is_numbered_ &= Parse<int>(cells[0]) == place_;
    for (size_t col = 0; col < cells.size(); ++col) columns_[col].Add(cells[col]);
    sentences_.Add(Cat(num_sentences_));
    table_.queries.push_back(static_cast<int>(num_sentences_ - sentences_before_) - 1);
    table_.lines.push_back(line);
    ++table_.num_rows;
  }

  void NameColumns() {
    if (sentences_before_ == 0)
      word_column_ = is_conllu_ || (is_numbered_ && columns_.size() > 1) ? 1 : 0;
    const size_t word = word_column_;
    table_.Add("word", columns_[word]);
    if (is_conllu_) {
      TextColumn labels;
      for (int row = 0; row < table_.num_rows; ++row)
        labels.Add(columns_[kUpos][row] == "_" ? "" : columns_[kUpos][row]);
      table_.Add("label", std::move(labels));
    } else if (word + 1 < columns_.size()) {
      table_.Add("label", columns_.back());
    } else {
      table_.advice = "Put each word's tag after it.";
    }
    table_.Add("sentence", std::move(sentences_));
    for (size_t col = 0; col < columns_.size(); ++col)
      table_.Add(is_conllu_ ? kConlluNames[col] : Cat(col + 1), std::move(columns_[col]));
  }

  Table table_;
  TextColumn lines_;
  int64_t first_line_ = 1;
  int64_t form_line_ = 0;
  bool is_conllu_ = false;
  bool is_numbered_ = true;  // The first column counts each sentence's tokens.
  std::vector<TextColumn> columns_;
  TextColumn sentences_;
  size_t word_column_ = 0;
  int64_t num_sentences_ = 0;
  int64_t sentences_before_ = 0;  // This piece.
  int place_ = 0;                 // Tokens so far in this sentence.
};

const RegisterReader kConll({.type = "conll", .open = OpenPieces<ConllReader>});

}  // namespace
}  // namespace paddle_mini
