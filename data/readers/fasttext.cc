// fastText's lines: `__label__a __label__b some words`, with the labels anywhere in the line.

#include <algorithm>

#include "data/class_key.h"
#include "data/reader.h"

namespace paddle_mini {
namespace {

class FastTextReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override;
};

Table FastTextReader::ReadPiece() {
  const int64_t lines_before = file().line();
  Table table{.path = call().path};
  TextColumn labels(' '), texts;
  std::string spaced, label, text;
  while (table.num_rows == 0 || !PieceIsFull()) {
    const auto line = file().NextLine();
    if (!line) break;
    // A no-break space after a label would make the words part of it.
    spaced = *line;
    for (size_t at = 0; (at = spaced.find("\xc2\xa0", at)) != std::string::npos;)
      spaced[at] = spaced[at + 1] = ' ';
    std::string_view rest = Trim(spaced);
    if (rest.empty()) continue;
    label.clear();
    text.clear();
    for (std::string_view word; !(word = NextWord(rest)).empty();) {
      const bool is_label = word.starts_with(kLabelPrefix);
      std::string& cell = is_label ? label : text;
      if (!cell.empty()) cell += ' ';
      cell += word.substr(is_label ? kLabelPrefix.size() : 0);
    }
    labels.Add(label);
    texts.Add(text);
    table.lines.push_back(file().line());
    ++table.num_rows;
  }
  table.notes.AddCount(table.path + ": skipped ", file().line() - lines_before - table.num_rows,
                       "blank line", ".");
  table.Add("label", std::move(labels));
  table.Add("text", std::move(texts));
  return table;
}

const RegisterReader kFastText({.type = "fasttext", .open = OpenPieces<FastTextReader>});

}  // namespace
}  // namespace paddle_mini
