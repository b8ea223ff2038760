#pragma once

#include "data/table.h"
#include "paddle_mini/registry.h"
#include "proto/data_config.pb.h"

namespace paddle_mini {

struct ReadCall {
  std::string path;
  const DataConfig& config;
  // For formats whose columns the file names.
  std::optional<bool> header = {};
  std::vector<std::string> known_columns = {};   // The training file's, or the config's; or empty.
  std::vector<std::string> wanted_columns = {};  // Names that the config mentions.
  std::string label_column = {};
};

// A file format, which configs name in data_config.format.
struct ReaderSpec {
  std::string type;
  Table (*read)(const ReadCall&);
};

using ReaderRegistry = Registry<ReaderSpec>;

struct RegisterReader {
  explicit RegisterReader(ReaderSpec spec) { ReaderRegistry::Add(std::move(spec)); }
};

}  // namespace paddle_mini
