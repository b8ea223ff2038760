#pragma once

#include "data/io/source.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// The text of a config that trains on the data. `given` has only a data_config and a save_dir.
// `task` is "classification", "regression" or "multilabel"; or empty, to infer it.
std::string SuggestConfig(const Config& given, const Source& data, const std::string& task,
                          CpuDevice& host);

}  // namespace paddle_mini
