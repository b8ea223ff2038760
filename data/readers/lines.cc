// One text on each line, whatever commas and quotes it has. Its id is the number of its line.

#include "data/readers/lines.h"

#include <algorithm>

namespace paddle_mini {
namespace {

class LinesReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    Table table{.path = call().path};
    TextColumn texts, ids;
    for (std::optional<std::string_view> line;
         (texts.size() == 0 || !PieceIsFull()) && (line = file().NextLine());) {
      if (Trim(*line).empty()) continue;
      texts.Add(*line);
      ids.Add(Cat(call().is_one_of_several ? table.path + ":" : "", file().line()));
      table.lines.push_back(file().line());
    }
    table.num_rows = texts.size();
    table.Add("text", std::move(texts));
    table.Add("id", std::move(ids));
    const int64_t blank = file().line() - std::exchange(counted_, file().line()) - table.num_rows;
    table.notes.AddCount(table.path + ": skipped ", blank, "blank line", ".");
    return table;
  }

  int64_t counted_ = call().config.skip_rows();
};

const RegisterReader kLines({.type = "lines", .open = OpenPieces<LinesReader>});

// Sentences have commas too, so those count only in a header.
std::string FormatShownBy(std::string_view line, const ReadCall& call) {
  if (IsJsonObject(Trim(line))) return "jsonl";
  const std::string given = SeparatorTextOf(call.config);
  if (line.find('\t') != line.npos || (!given.empty() && line.find(given) != line.npos))
    return "csv";
  for (const char separator : {',', ';'}) {
    for (const std::string_view cell : Split(line, separator)) {
      const auto is_named = [&](const std::string& name) {
        return SameName(Trim(cell), name) || SameName(Trim(cell), Cat('"', name, '"'));
      };
      if (std::ranges::any_of(call.wanted_columns, is_named)) return "csv";
    }
  }
  return "lines";
}

}  // namespace

std::unique_ptr<TableReader> OpenLinesOrTable(ReadCall call) {
  call.opened = std::make_shared<InputFile>(call.path, call.config.encoding());
  std::string format = "lines";
  while (const std::optional<std::string_view> line = call.opened->NextLine()) {
    if (call.opened->line() <= call.config.skip_rows() || Trim(*line).empty()) continue;
    format = FormatShownBy(*line, call);
    call.opened->Unread();
    break;
  }
  return ReaderRegistry::Find(format, "").open(call);
}

}  // namespace paddle_mini
