#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddle_mini {

// Cuts text into words: runs of letters, marks and digits, after NFKC normalisation and case
// folding. Scripts that are written without spaces get a word for each character. A run of
// symbols, such as the ++ of C++, is a word too, and so is a face such as :) or the sign of -5.
class Tokenizer {
 public:
  explicit Tokenizer(bool keeps_symbols = true) : keeps_symbols_(keeps_symbols) {}

  // False if the text is not UTF-8.
  bool Cut(std::string_view text);

  // Valid until the next Cut.
  const std::vector<std::string_view>& words() const { return words_; }

  // The text of the last Cut, after normalisation and case folding.
  const std::string& folded() const { return folded_; }

 private:
  bool keeps_symbols_;
  std::string folded_;
  std::vector<std::string_view> words_;
};

}  // namespace paddle_mini
