#pragma once

#include "model/pretrained/pretrained.h"

namespace paddle_mini {

// Saves what ImportPretrained makes in a folder, as a run would.
void ImportInto(const std::string& pretrained, const std::string& save_dir,
                const ImportSettings& settings, bool overwrite);

}  // namespace paddle_mini
