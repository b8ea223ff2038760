#pragma once

#include "model/search/embedder.h"

namespace paddle_mini {

// Writes NAME.onnx, and beside it what a caller needs in order to make its inputs: NAME.vocab.json
// and, for a BERT encoder, NAME.tokenizer.json. With a `side` the output is that tower's vectors,
// as `embed` gives them, and otherwise what `predict` gives for `layer`. docs/onnx.md has the
// formats. It returns a description of the files for people.
std::string ExportOnnx(const Model& model, const std::string& layer, std::optional<Side> side,
                       const std::string& path);

}  // namespace paddle_mini
