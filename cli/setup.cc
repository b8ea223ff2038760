#include "cli/setup.h"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "model/legacy/legacy_model.h"
#include "model/model_file.h"
#include "model/pretrained/pretrained.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/config/legacy_limits.h"

namespace paddle_mini {
namespace {

// A trained model cannot be changed, but a new file may have another encoding or separator.
void ApplyFileSettings(const Arguments& arguments, Config& config) {
  const std::vector<std::string> settings = {
      "format", "day_first", "encoding",       "separator", "decimal_mark",  "skip_rows",
      "header", "columns",   "shuffle_buffer", "quoting",   "allow_repeats", "min_rating"};
  for (const std::string& assignment : arguments.All("set")) {
    std::string field = assignment.substr(0, assignment.find('='));
    if (field.starts_with("data_config.")) field.erase(0, field.find('.') + 1);
    if (std::ranges::count(settings, field) == 0) {
      Fail("--set: a trained model cannot have its ", Quote(field),
           " changed. Only file settings, such as the encoding, can be. ",
           Suggest(field, settings));
    }
    Override(config, assignment, "--set");
  }
}

Model ModelFromFlags(const Arguments& arguments, const std::string& data, Device& device) {
  if (!IsGiven("config")) {
    if (IsGiven("init_model_path"))
      Fail("--init_model_path needs the --config that it goes with. Give a model file as --model.");
    Model model = LoadModel(Required("model"), device);
    ApplyFileSettings(arguments, model.config);
    if (std::ranges::any_of(arguments.All("set"), [](const std::string& given) {
          return given.find("day_first") != given.npos;
        }))
      model.schema.SetDayFirst(model.config.proto.data_config().day_first());
    return model;
  }
  Config config = ConfigFromFlags(arguments);
  if (IsGiven("model") && IsGiven("init_model_path"))
    Fail("--model and --init_model_path both give weights. Keep one.");
  if (IsGiven("model")) config.proto.set_init_model_path(FLAGS_model);
  if (config.proto.init_model_path().empty())
    Fail("--config needs the weights that go with it. Give --init_model_path, or only a --model.");
  // With nothing else to fit on, the labels that a cost reads would have to be in this file.
  if (IsGiven("data") && config.proto.data_config().train_data().empty())
    config = ForPrediction(std::move(config), arguments.All("output_layer"));
  std::vector<std::string> notes;
  Model model = OpenLegacyModel(config, data, device, notes);
  PrintNotes(notes);
  return model;
}

}  // namespace

OpenedModel::OpenedModel(const Arguments& arguments, const std::string& data)
    : devices(IsGiven("config") ? ConfigFromFlags(arguments) : ApplyFlags(Config(), {})),
      model(ModelFromFlags(arguments, data, devices.main())) {}

PredictingModel::PredictingModel(const Arguments& arguments, const std::string& data)
    : opened(arguments, data) {
  PlaceForPrediction(opened.model, alone, opened.devices.host());
}

PredictionLoop::Settings PredictingModel::settings() {
  return {alone, model.network.device().is_host() ? opened.devices.host() : alone};
}

int TopKOr(int usual) {
  if (!IsGiven("top_k")) return usual;
  if (FLAGS_top_k < 1) Fail("--top_k is ", FLAGS_top_k, ", but needs to be 1 or more.");
  return FLAGS_top_k;
}

Config ConfigFromFlags(const Arguments& arguments) {
  Config config = ApplyFlags(ReadConfig(Required("config")), arguments);
  ApplyPretrained(config);
  return config;
}

Config ApplyFlags(Config config, const Arguments& arguments) {
  if (IsGiven("train_data")) {
    config.proto.mutable_data_config()->clear_valid_data();
    config.proto.mutable_data_config()->clear_test_data();
  }
  for (const std::string& assignment : arguments.All("set")) Override(config, assignment, "--set");
  std::vector<const char*> flags = {
      "train_data", "valid_data", "test_data", "num_passes", "save_dir",  "init_model_path",
      "seed",       "threads",    "use_gpu",   "tf32",       "pretrained"};
  flags.insert(flags.end(), std::begin(kRoleFlags), std::end(kRoleFlags));
  for (const char* flag : flags) {
    if (!IsGiven(flag)) continue;
    Override(config, Cat(flag, "=", gflags::GetCommandLineFlagInfoOrDie(flag).current_value),
             Cat("--", flag));
  }
  return config;
}

void PrintWarnings(const Network& network) { PrintEach(std::cerr, "warning", network.warnings()); }

void WarnOfDataProvider(const Config& config) {
  if (const std::string problem = DataProviderProblem(config); !problem.empty())
    std::cerr << "warning: " << problem << '\n';
}

void PrintNotes(const std::vector<std::string>& notes) { PrintEach(std::cerr, "note", notes); }

std::string WrapLine(std::string_view text, std::string_view indent) {
  constexpr size_t kColumns = 100;
  std::string wrapped, line;
  for (const std::string_view word : Split(text, ' ')) {
    // A line that began with a sign would read as a list in Markdown.
    if (line.size() + word.size() >= kColumns && word != "-" && word != "+") {
      wrapped += line + '\n';
      line = Cat(indent, word);
    } else {
      line += Cat(line.empty() ? "" : " ", word);
    }
  }
  return wrapped + line + '\n';
}

std::string AsCell(std::string_view text) {
  constexpr std::string_view kSeparators = "\t\n\r", kLetters = "tnr", kAmbiguous = "\t\n\rtnr\\";
  std::string cell;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t separator = kSeparators.find(text[i]);
    const bool is_ambiguous =
        text[i] == '\\' && i + 1 < text.size() && kAmbiguous.find(text[i + 1]) != text.npos;
    if (separator != text.npos || is_ambiguous) cell += '\\';
    cell += separator != text.npos ? kLetters[separator] : text[i];
  }
  return cell;
}

std::vector<const Column*> IdColumnsOf(const Table& piece, std::span<const std::string> names) {
  std::vector<const Column*> columns;
  for (const std::string& name : names) {
    columns.push_back(&piece.columns[piece.Find(name, "--id_column")]);
    // Throws the error that explains why.
    if (IsMatrix(*columns.back())) piece.Text(name, "--id_column");
  }
  return columns;
}

int TerminalColumns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

VerbProgress::VerbProgress(bool prints_meanwhile)
    : line_(std::cerr, TerminalColumns()),
      watch_(prints_meanwhile && isatty(STDOUT_FILENO) != 0 ? nullptr : &line_) {}

void RequireOutput() {
  if (!std::cout) Fail("cannot write to standard output: ", LastSystemError(), ".");
}

void* LoadModule(const std::string& file, int scope) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&Quote), &library);
  return dlopen(std::filesystem::path(library.dli_fname).replace_filename(file).c_str(),
                RTLD_NOW | scope);
}

std::string MessageOf(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr
             ? "out of memory. Try a smaller batch_size, smaller layers or a shuffle_buffer."
             : error.what();
}

}  // namespace paddle_mini
