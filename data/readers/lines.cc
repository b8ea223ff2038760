// One text on each line, whatever commas and quotes it has. Its id is the number of its line.

#include "data/reader.h"

namespace paddle_mini {
namespace {

class LinesReader final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  Table ReadPiece() override {
    Table table{.path = call().path};
    TextColumn texts, ids;
    int64_t blank = 0;
    for (std::optional<std::string_view> line;
         (texts.size() == 0 || !PieceIsFull()) && (line = file().NextLine());) {
      if (Trim(*line).empty()) {
        ++blank;
        continue;
      }
      texts.Add(*line);
      ids.Add(Cat(file().line()));
      table.lines.push_back(file().line());
    }
    table.num_rows = texts.size();
    table.Add("text", std::move(texts));
    table.Add("id", std::move(ids));
    table.notes.AddCount(table.path + ": skipped ", blank, "blank line", ".");
    return table;
  }
};

const RegisterReader kLines({.type = "lines", .open = OpenPieces<LinesReader>});

}  // namespace
}  // namespace paddle_mini
