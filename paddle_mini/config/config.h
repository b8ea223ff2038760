#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "paddle_mini/config/source_map.h"
#include "proto/trainer_config.pb.h"

namespace paddle_mini {

// A config, and where its parts came from.
struct Config {
  TrainerConfig proto;
  SourceMap source;
};

// Reads a TrainerConfig or a bare ModelConfig, in text or binary. Data paths in the file are
// relative to it, and come back relative to the working directory.
Config ReadConfig(const std::string& path);

// The same from memory. `name` stands for the file in messages.
Config ParseConfig(const std::string& contents, const std::string& name = "config");

// Whether the commas in the value of a field such as train_data separate several files, and are not
// in the name of one.
bool IsFileList(const std::string& name);

// Sets one field from "path=value". The path may leave out its leading parts and may name layers,
// parameters and feeds: "opt_config.batch_size", "batch_size", "hidden.size", "layers[2].size".
// A repeated field takes values separated by commas. Messages blame `origin`, usually a flag.
void Override(Config& config, std::string_view assignment, const std::string& origin);

// The fields of `message` that hold something other than their default.
std::vector<std::string> ChangedFields(const google::protobuf::Message& message);

std::vector<std::string> FieldNames(const google::protobuf::Descriptor& type);
std::vector<std::string> ValueNames(const google::protobuf::EnumDescriptor& type);

}  // namespace paddle_mini
