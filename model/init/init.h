#pragma once

#include "data/io/source.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// Has the config read its train_data: it gets a format, from the file's first line if it has none,
// and paths that hold wherever it is saved.
Source OpenForInit(Config& config, const CpuDevice& host);

// The text of a config that trains on the data. `given` has only a data_config and a save_dir.
// `task` is "classification", "regression" or "multilabel"; or empty, to infer it.
std::string SuggestConfig(const Config& given, const Source& data, const std::string& task,
                          CpuDevice& host);

}  // namespace paddle_mini
