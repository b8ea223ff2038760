#pragma once

#include <string>
#include <vector>

#include "data/features/vocabulary.h"
#include "proto/data_config.pb.h"

namespace paddle_mini {

// BERT's tokenizer: it normalises a text, cuts it at spaces and punctuation, and then cuts each
// word into the longest pieces that the vocabulary has (Wu et al., 2016). It borrows both
// arguments.
class WordPieceTokenizer {
 public:
  WordPieceTokenizer(const WordPieceConfig& config, const Vocabulary& tokens);

  // Replaces `ids`. False if the text is not UTF-8.
  bool Cut(std::string_view text, std::vector<int>& ids);

 private:
  // A token that is matched before words are.
  struct WholeToken {
    std::string text;
    int id;
  };

  static void SplitAt(const std::vector<WholeToken>& tokens, std::string_view text,
                      std::vector<int>& ids, const auto& cut_between);
  bool Normalize(std::string_view text);
  void AddLetter(int32_t code);
  void CutWords(std::string_view text, std::vector<int>& ids);
  void CutWord(std::string_view word, std::vector<int>& ids);

  const WordPieceConfig& config_;
  const Vocabulary& tokens_;
  const int unknown_;
  const int num_pieces_;
  std::vector<WholeToken> verbatim_;
  std::vector<WholeToken> normalized_;
  std::vector<int32_t> codes_;
  std::string normal_;
  std::string piece_;
};

}  // namespace paddle_mini
