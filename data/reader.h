#pragma once

#include "data/table.h"
#include "paddle_mini/config.h"
#include "paddle_mini/registry.h"

namespace paddle_mini {

struct ReadCall {
  std::string path;
  const DataConfig& config;
  // For formats whose columns the file names.
  std::optional<bool> header = {};
  std::vector<std::string> known_columns = {};   // The training file's, or the config's; or empty.
  std::vector<std::string> wanted_columns = {};  // Names that the config mentions.
};

// A file format, which configs name in data_config.format.
struct ReaderSpec {
  std::string type;
  Table (*read)(const ReadCall&);
  // The fields on how a file was saved that it takes. InputFile applies these two.
  std::vector<std::string> settings = {"encoding", "skip_rows"};
};

using ReaderRegistry = Registry<ReaderSpec>;

struct RegisterReader {
  explicit RegisterReader(ReaderSpec spec) { ReaderRegistry::Add(std::move(spec)); }
};

// The config's reader, once the fields on how files were saved are found to suit it.
const ReaderSpec& ReaderOf(const Config& config);

// The separator that the config gives, if any.
std::optional<char> SeparatorOf(const DataConfig& config);

// A file that is not `like_training_data` has columns of its own, and names them in a header.
Table ReadTable(const Config& config, const std::string& path, bool like_training_data = true);

// The same, for a file that may have no rows.
Table ReadTableOrNothing(const Config& config, const std::string& path,
                         bool like_training_data = true);

}  // namespace paddle_mini
