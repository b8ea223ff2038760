#include "model/init/opening.h"

#include <algorithm>
#include <filesystem>

#include "data/io/input_file.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// A feature such as 3:0.5, which the time in "2024-01-31 18:30" is not.
bool IsLibsvmLine(std::string_view line) {
  line = line.substr(0, line.find('#'));
  if (const std::string_view label = NextWord(line);
      label.find_first_of("/;\"") != label.npos || label.find('-', 1) != label.npos)
    return false;
  int features = 0;
  for (std::string_view word; !(word = NextWord(line)).empty(); ++features) {
    const std::vector<std::string_view> parts = Split(word, ':');
    if (parts.size() != 2 ||
        (parts[0] != "qid" && !(Parse<int>(parts[0]) && Parse<double>(parts[1]))))
      return false;
  }
  return features > 0;
}

// The reader of csv knows JSON Lines and Parquet by itself.
std::string FormatOf(const std::string& path, const std::string& encoding) {
  constexpr int kLines = 20;
  InputFile file(path, encoding);
  if (encoding.empty()) file.TakeAnyBytes();
  int lines = 0, labelled = 0, sparse = 0;
  for (std::optional<std::string_view> line; lines < kLines && (line = file.NextLine());) {
    if (Trim(*line).empty() || line->starts_with('#')) continue;
    ++lines;
    if (WithoutByteOrderMark(*line).starts_with("__label__") ||
        line->find(" __label__") != line->npos)
      ++labelled;
    if (IsLibsvmLine(*line)) ++sparse;
  }
  return 2 * labelled > lines ? "fasttext" : 2 * sparse >= std::max(lines, 1) ? "libsvm" : "csv";
}

std::string FromAnywhere(const std::string& files) {
  std::vector<std::string> paths;
  for (const std::string_view file :
       IsFileList(files) ? Split(files, ',') : std::vector<std::string_view>{files})
    paths.push_back(std::filesystem::absolute(Trim(file)).lexically_normal());
  return Join(paths, ",");
}

}  // namespace

Source OpenForInit(Config& config, const CpuDevice& host) {
  DataConfig& data = *config.proto.mutable_data_config();
  const std::string name = data.train_data();
  Config reading = config;
  reading.proto.mutable_data_config()->set_format("csv");
  const DataFiles files(reading, name);
  if (!files.CanStream()) {
    if (files.path(0) != kStandardInput && !std::filesystem::is_fifo(files.path(0)))
      ReadTable(reading, name);
    Fail(name,
         ": the config has to name a file that training can read again. Save the rows in one.");
  }
  if (!data.has_format()) data.set_format(FormatOf(files.path(0), data.encoding()));
  if (!ReaderOf(config).is_table && data.format() != "libsvm" && data.format() != "fasttext")
    Fail("init reads tables, libsvm and fastText files. For ", data.format(),
         ", start from a file in configs/.");
  Source source =
      OpenSource(config, /*whole_queries=*/false, name, Hold::kIfItFits, host, Ranks::Alone());
  if (!config.proto.has_save_dir()) {
    const std::string file = std::filesystem::path(files.path(0)).filename();
    config.proto.set_save_dir("output/" + file.substr(0, file.find('.', 1)));
  }
  data.set_train_data(FromAnywhere(name));
  if (data.has_valid_data()) data.set_valid_data(FromAnywhere(data.valid_data()));
  if (data.has_test_data()) data.set_test_data(FromAnywhere(data.test_data()));
  return source;
}

}  // namespace paddle_mini
