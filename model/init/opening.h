#pragma once

#include "data/io/source.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// Opens the config's train_data. The config gets a format, from the first lines if it has none,
// and paths that hold wherever it is saved.
Source OpenForInit(Config& config, const CpuDevice& host);

}  // namespace paddle_mini
