#pragma once

#include "proto/model_file.pb.h"

namespace paddle_mini {

// If `config` has a vocabulary_file, makes its names the classes of `fitted`, for the encoder to
// keep. `where` starts a message about `config`.
void ReadVocabularyFile(const FeedConfig& config, const std::string& where, FittedFeed& fitted);

}  // namespace paddle_mini
