#pragma once

#include <string>

#include "proto/data_config.pb.h"

namespace paddle_mini {

// From a Hugging Face folder's tokenizer.json, or else its vocab.txt and tokenizer_config.json. The
// result has a token for each of the embedding table's `rows`.
WordPieceConfig ReadTokenizerFiles(const std::string& folder, int rows);

// The text of a tokenizer.json and of a tokenizer_config.json. With a `max_length`, the first
// truncates by itself.
std::string TokenizerJson(const WordPieceConfig& tokenizer, int max_length = 0);
std::string TokenizerConfigJson(const WordPieceConfig& tokenizer, int max_length);

// A name for a row that has no token. It has a space, so no word matches it.
std::string UnusedToken(int id);

}  // namespace paddle_mini
