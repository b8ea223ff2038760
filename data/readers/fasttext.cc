// fastText's lines: `__label__a __label__b some words`, with the labels anywhere in the line.

#include <algorithm>

#include "data/input_file.h"
#include "data/reader.h"

namespace paddle_mini {
namespace {

Table ReadFastText(const ReadCall& call) {
  constexpr std::string_view kPrefix = "__label__";
  InputFile file(call);
  const int64_t title_lines = file.line();
  Table table{.path = call.path};
  TextColumn labels(' '), texts;
  std::string spaced, label, text;
  while (const auto line = file.NextLine()) {
    // A no-break space after a label would make the words part of it.
    spaced = *line;
    for (size_t at = 0; (at = spaced.find("\xc2\xa0", at)) != std::string::npos;)
      spaced[at] = spaced[at + 1] = ' ';
    std::string_view rest = Trim(spaced);
    if (rest.empty()) continue;
    label.clear();
    text.clear();
    for (std::string_view word; !(word = NextWord(rest)).empty();) {
      const bool is_label = word.starts_with(kPrefix);
      std::string& cell = is_label ? label : text;
      if (!cell.empty()) cell += ' ';
      cell += word.substr(is_label ? kPrefix.size() : 0);
    }
    labels.Add(label);
    texts.Add(text);
    table.lines.push_back(file.line());
    ++table.num_rows;
  }
  if (const int64_t blank = file.line() - title_lines - table.num_rows; blank > 0)
    table.notes.push_back(Cat(call.path, ": skipped ", Count(blank, "blank line"), "."));
  table.Add("label", std::move(labels));
  table.Add("text", std::move(texts));
  return table;
}

const RegisterReader kFastText({"fasttext", ReadFastText});

}  // namespace
}  // namespace paddle_mini
