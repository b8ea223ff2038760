#include "data/readers/libsvm_weights.h"

#include <algorithm>

#include "data/readers/libsvm_rows.h"

namespace paddle_mini {

std::string_view TakeLibsvmLabel(std::string_view& text, std::string& label) {
  std::string_view word = NextWord(text);
  while (!word.empty() && word.find(':') == std::string_view::npos &&
         (label.empty() || label.back() == ',')) {
    label += word;
    word = NextWord(text);
  }
  return word;
}

LibsvmStart LibsvmStartOf(std::string_view label, std::string_view word, std::string_view rest) {
  const size_t colon = word.find(':');
  if ((!label.empty() && label.back() != ',') || colon == 0 || colon == std::string_view::npos ||
      word.starts_with("qid:") || word.starts_with(kLibsvmCost) ||
      !Parse<double>(word.substr(colon + 1)))
    return LibsvmStart::kOther;
  if (word.find_first_not_of("0123456789") < colon || Trim(rest).starts_with("qid:"))
    return LibsvmStart::kWeighted;
  for (std::string_view other; !(other = NextWord(rest)).empty();) {
    if (other.starts_with(word.substr(0, colon + 1))) return LibsvmStart::kRepeated;
  }
  return LibsvmStart::kEither;
}

LibsvmWeights LibsvmWeights::Of(std::string_view first_lines) {
  LibsvmWeights weights;
  int repeats = 0;
  while (!first_lines.empty()) {
    const auto* end = std::ranges::find_if(
        first_lines, [](char letter) { return letter == '\n' || letter == '\r'; });
    const std::string_view fields = LibsvmFields(WithoutByteOrderMark({first_lines.begin(), end}));
    first_lines = {end == first_lines.end() ? end : end + 1, first_lines.end()};
    std::string label;
    std::string_view rest = fields;
    const std::string_view word = TakeLibsvmLabel(rest, label);
    const LibsvmStart start = LibsvmStartOf(label, word, rest);
    // One repeat may be a typo, and a word on its own may be a title.
    repeats += start == LibsvmStart::kRepeated ? 1 : 0;
    weights.after_label |= repeats > 1 || (start == LibsvmStart::kWeighted && !rest.empty());
    weights.as_cost |=
        word.starts_with(kLibsvmCost) || rest.find(kLibsvmCost) != std::string_view::npos;
    weights.has_label_sets |= Cat(label, word).find(',') != std::string::npos;
  }
  return weights;
}

}  // namespace paddle_mini
