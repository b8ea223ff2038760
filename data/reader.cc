#include "data/reader.h"

#include <algorithm>

#include "math/cpu/cpu_device.h"

namespace paddle_mini {
namespace {

void CheckReaderSettings(const Config& config, const ReaderSpec& reader) {
  const DataConfig& data = config.proto.data_config();
  const auto at = [&](const std::string& field) {
    return config.source.At("data_config." + field);
  };
  for (const auto& [field, is_set] : {std::pair("encoding", !data.encoding().empty()),
                                      {"separator", !data.separator().empty()},
                                      {"decimal_mark", !data.decimal_mark().empty()},
                                      {"quoting", !data.quoting()},
                                      {"skip_rows", data.skip_rows() != 0}}) {
    if (is_set && std::ranges::count(reader.settings, field) == 0)
      Fail(at(field), "the format ", Quote(reader.type), " does not use ", field, ". Remove it.");
  }
  if (!data.encoding().empty() && !InputFile::KnowsEncoding(data.encoding())) {
    Fail(at("encoding"), "encoding is ", Quote(data.encoding()),
         ", but needs a name that `iconv --list` prints, such as windows-1252 or UTF-16.");
  }
  if (!data.separator().empty() && reader.takes_any_separator && SeparatorTextOf(data).empty()) {
    Fail(at("separator"), "separator is ", Quote(data.separator()),
         ", but needs \"tab\", \"space\", or punctuation other than spaces and quotes, such as "
         "\"|\" or \"::\".");
  }
  if (!data.separator().empty() && !reader.takes_any_separator && !SeparatorOf(data)) {
    Fail(at("separator"), "separator is ", Quote(data.separator()),
         ", but needs \"tab\" or one ASCII punctuation character other than a space or a quote, "
         "such as \"|\".");
  }
  if (const std::string& mark = data.decimal_mark(); !mark.empty() && mark != "." && mark != ",")
    Fail(at("decimal_mark"), "decimal_mark is ", Quote(mark), ", but needs \".\" or \",\".");
  if (data.skip_rows() < 0)
    Fail(at("skip_rows"), "skip_rows is ", data.skip_rows(), ", but needs to be 0 or more.");
}

}  // namespace

// A quick check: it starts with a key, and its first brace is closed by its last character.
bool IsJsonObject(std::string_view text) {
  if (!text.starts_with('{') || !Trim(text.substr(1)).starts_with('"')) return false;
  bool quoted = false;
  for (size_t at = 0, depth = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted) {
      at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      return at + 1 == text.size();
    }
  }
  return false;
}

const ReaderSpec& ReaderOf(const Config& config) {
  const std::string& format = config.proto.data_config().format();
  const std::string where = config.source.At("data_config.format");
  if (format.empty()) {
    Fail(where,
         "the config gives no data format. Add data_config { format: \"libsvm\" }, or another of: ",
         Join(ReaderRegistry::Types(), ", "), ".");
  }
  const ReaderSpec& reader = ReaderRegistry::Find(format, where + "unknown data format");
  CheckReaderSettings(config, reader);
  return reader;
}

std::optional<char> SeparatorOf(const DataConfig& config) {
  const std::string& text = config.separator();
  if (text == "tab" || text == "\\t" || text == "\t") return '\t';
  const bool is_mark = text.size() == 1 && text[0] > ' ' && text[0] <= '~' && text[0] != '"';
  return is_mark ? std::optional(text[0]) : std::nullopt;
}

std::string SeparatorTextOf(const DataConfig& config) {
  if (const std::optional<char> mark = SeparatorOf(config)) return {*mark};
  const std::string& text = config.separator();
  if (text == "space" || text == " ") return " ";
  // With letters it is more likely a name, such as "comma".
  const auto is_mark = [](unsigned char byte) {
    return byte > 0x7f ||
           std::string_view("!#$%&'()*+,-./:;<=>?@[\\]^_`{|}~").find(static_cast<char>(byte)) !=
               std::string_view::npos;
  };
  return std::ranges::all_of(text, is_mark) ? text : "";
}

void RejectJsonLine(std::string_view line, const std::string& where) {
  if (!IsJsonObject(Trim(line))) return;
  Fail(where,
       "this line is a JSON object, so the file seems to be JSON Lines. Give "
       "--set=format=jsonl.");
}

PieceReader::PieceReader(ReadCall call)
    : call_(std::move(call)),
      file_(call_.opened ? call_.opened
                         : std::make_shared<InputFile>(call_.path, call_.config.encoding())) {
  while (file_->line() < call_.config.skip_rows() && file_->NextLine()) continue;
}

Table PieceReader::Read(size_t bytes) {
  wanted_ = bytes;
  file_->StartPiece();
  try {
    return ReadPiece();
  } catch (const Error&) {
    file_->RejectPackaging();
    throw;
  }
}

bool PieceReader::ParseLines(LineParser& parser) {
  constexpr size_t kBytesBeforeSharing = 1 << 15;  // A small file wakes no thread.
  const bool has_threads = call_.host != nullptr && call_.host->threads() > 1;
  while (const std::optional<std::string_view> line = file_->NextLine()) {
    parser.Add(*line, file_->line());
    if (PieceIsFull()) return true;
    if (has_threads && piece_bytes() >= kBytesBeforeSharing && parser.CanFork())
      return ParseOnThreads(
          *call_.host, *file_, [this] { return PieceIsFull(); }, parser);
  }
  return false;
}

}  // namespace paddle_mini
