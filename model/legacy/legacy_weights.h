#pragma once

#include <string>
#include <vector>

#include "model/model.h"

// Legacy PaddlePaddle's parameter files. docs/legacy.md gives the layout. Both return notes for the
// user.

namespace paddle_mini {

// Gives the model all its weights, from a pass folder or a v2 tar, which may be compressed.
std::vector<std::string> ReadLegacyWeights(const std::string& path, Model& model);

// Writes a pass folder, which has to be new or empty.
std::vector<std::string> WritePassFolder(const Model& model, const std::string& folder);

}  // namespace paddle_mini
