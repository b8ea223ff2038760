#pragma once

#include "cli/flags.h"
#include "model/devices.h"
#include "model/model.h"
#include "model/prediction_loop.h"
#include "paddle_mini/base/progress.h"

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

// The same, placed for a PredictionLoop.
struct PredictingModel {
  CpuDevice alone;
  OpenedModel opened;
  const Model& model = opened.model;

  PredictingModel(const Arguments& arguments, const std::string& data);
  PredictionLoop::Settings settings();
};

// --top_k, which has to be 1 or more if it is given.
int TopKOr(int usual);

void PrintWarnings(const Network& network);
// For a verb that needs no data, and so can ignore a legacy data provider.
void WarnOfDataProvider(const Config& config);

void PrintNotes(const std::vector<std::string>& notes);

// Breaks a line of Markdown at 100 columns. `indent` starts each line after the first.
std::string WrapLine(std::string_view text, std::string_view indent = "");

// The user's text, with \t, \n and \r for what would start another column or line. A backslash
// is doubled where it would read as the start of such an escape, so different texts stay different.
std::string AsCell(std::string_view text);

// The columns that --id_column names.
std::vector<const Column*> IdColumnsOf(const Table& piece, std::span<const std::string> names);

// The width of the terminal that standard error goes to, or else 0.
int TerminalColumns();

// Shows on standard error how far a verb's long phases have come.
class VerbProgress {
 public:
  // A bar would garble results that go to the terminal while it is drawn.
  explicit VerbProgress(bool prints_meanwhile);

 private:
  StatusLine line_;
  ProgressWatch watch_;
};

// Fails if writing to standard output has failed, as when the disk is full or the pipe's reader is
// gone.
void RequireOutput();

// Opens a shared library that lies beside ours. If it gives null, dlerror() says why.
void* LoadModule(const std::string& file, int scope);

// What to tell the user of an exception.
std::string MessageOf(const std::exception& error);

}  // namespace paddle_mini
