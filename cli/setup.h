#pragma once

#include "cli/flags.h"
#include "model/devices.h"
#include "model/model.h"

// What the verbs share: turning flags into a config, devices and a network.

namespace paddle_mini {

// The file that --config names, with the other flags applied.
Config ConfigFromFlags(const Arguments& arguments);
Config ApplyFlags(Config config, const Arguments& arguments);

// The model that --model names, or that --config and --init_model_path make, with its devices.
struct OpenedModel {
  Devices devices;
  Model model;

  // `data` is the file that the model is about to read.
  OpenedModel(const Arguments& arguments, const std::string& data);
};

void PrintWarnings(const Network& network);
// For a verb that needs no data, and so goes on without legacy's provider.
void WarnOfDataProvider(const Config& config);

void PrintNotes(const std::vector<std::string>& notes);

// The user's text, with spaces for what would start another column or line.
std::string AsCell(std::string_view text);

// What to tell the user of an exception.
std::string MessageOf(const std::exception& error);

}  // namespace paddle_mini
