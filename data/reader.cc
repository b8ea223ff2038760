#include "data/reader.h"

#include <algorithm>

#include "data/input_file.h"

namespace paddle_mini {
namespace {

void CheckSettings(const Config& config, const ReaderSpec& reader) {
  const DataConfig& data = config.proto.data_config();
  const auto at = [&](const std::string& field) {
    return config.source.At("data_config." + field);
  };
  for (const auto& [field, is_set] : {std::pair("encoding", !data.encoding().empty()),
                                      {"separator", !data.separator().empty()},
                                      {"decimal_mark", !data.decimal_mark().empty()},
                                      {"skip_rows", data.skip_rows() != 0}}) {
    if (is_set && std::ranges::count(reader.settings, field) == 0)
      Fail(at(field), "the format ", Quote(reader.type), " does not use ", field, ". Remove it.");
  }
  if (!data.encoding().empty() && !InputFile::KnowsEncoding(data.encoding())) {
    Fail(at("encoding"), "encoding is ", Quote(data.encoding()),
         ", but needs a name that `iconv --list` prints, such as windows-1252 or UTF-16.");
  }
  if (!data.separator().empty() && !SeparatorOf(data)) {
    Fail(at("separator"), "separator is ", Quote(data.separator()),
         ", but needs \"tab\" or one ASCII mark other than a space or a quote, such as \"|\".");
  }
  if (const std::string& mark = data.decimal_mark(); !mark.empty() && mark != "." && mark != ",")
    Fail(at("decimal_mark"), "decimal_mark is ", Quote(mark), ", but needs \".\" or \",\".");
  if (data.skip_rows() < 0)
    Fail(at("skip_rows"), "skip_rows is ", data.skip_rows(), ", but needs to be 0 or more.");
}

}  // namespace

const ReaderSpec& ReaderOf(const Config& config) {
  const std::string& format = config.proto.data_config().format();
  const std::string where = config.source.At("data_config.format");
  if (format.empty()) {
    Fail(where,
         "the config gives no data format. Add data_config { format: \"libsvm\" }, or another of: ",
         Join(ReaderRegistry::Types(), ", "), ".");
  }
  const ReaderSpec& reader = ReaderRegistry::Find(format, where + "unknown data format");
  CheckSettings(config, reader);
  return reader;
}

std::optional<char> SeparatorOf(const DataConfig& config) {
  const std::string& text = config.separator();
  if (text == "tab" || text == "\\t" || text == "\t") return '\t';
  const bool is_mark = text.size() == 1 && text[0] > ' ' && text[0] <= '~' && text[0] != '"';
  return is_mark ? std::optional(text[0]) : std::nullopt;
}

Table ReadTableOrNothing(const Config& config, const std::string& path, bool like_training_data) {
  const DataConfig& data = config.proto.data_config();
  ReadCall call{
      .path = path,
      .config = data,
      .wanted_columns = {data.label_column(), data.user_column(), data.item_column(), "text"}};
  for (const FeedConfig& feed : data.feeds())
    call.wanted_columns.insert(call.wanted_columns.end(), feed.column().begin(),
                               feed.column().end());
  if (like_training_data) call.known_columns.assign(data.columns().begin(), data.columns().end());
  if (like_training_data && data.has_header()) call.header = data.header();
  Table table = ReaderOf(config).read(call);
  // A model keeps these from its training file, and they would spoil another without an error.
  if (data.skip_rows() > 0)
    table.notes.push_back(
        Cat(path, ": skipped its first ", Count(data.skip_rows(), "line"), ", as skip_rows says."));
  if (!data.encoding().empty() && !SameName(data.encoding(), "UTF-8"))
    table.notes.push_back(Cat(path, ": read as ", data.encoding(), ", as encoding says."));
  return table;
}

Table ReadTable(const Config& config, const std::string& path, bool like_training_data) {
  Table table = ReadTableOrNothing(config, path, like_training_data);
  if (table.num_rows == 0) {
    Fail(path, ": it has no rows. Check that it is the right file",
         config.proto.data_config().skip_rows() > 0 ? ", and skip_rows." : ".");
  }
  return table;
}

}  // namespace paddle_mini
