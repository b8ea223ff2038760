// libsvm and LETOR text: `label qid:7 1:0.5 3:1e-3 # comment`. docs/data.md has the details.

#include <algorithm>
#include <utility>

#include "data/features/vocabulary.h"
#include "data/reader.h"
#include "data/readers/libsvm_rows.h"
#include "data/readers/libsvm_sides.h"

namespace paddle_mini {
namespace {

// Text of another kind can pass for rows that have a label and no features.
void RejectOtherText(const Table& table) {
  const Rows& features = std::get<Rows>(table.columns[table.Find("features", "")]);
  const TextColumn& labels = table.Text("label", "");
  if (table.num_rows > 0 && features.ids.empty() && labels[0].find(',') != std::string_view::npos) {
    Fail(table.At(0),
         "no line has an index:value pair, so this looks like CSV. Check data_config.format.");
  }
  // A title of one word would be a class of its own.
  if (table.num_rows < 2 || features.row_starts[1] > 0 || features.ids.empty()) return;
  const auto is_number = [&](int row) { return Parse<double>(Split(labels[row], ',')[0]); };
  for (int row = 1; row < table.num_rows; ++row) {
    if (is_number(0) || !is_number(row)) return;
  }
  Fail(table.At(0), "found only ", Quote(labels[0]),
       ", but the other lines have a number for a label. ", kLibsvmTitleAdvice);
}

class LibsvmReader final : public PieceReader {
 public:
  explicit LibsvmReader(const ReadCall& read_call)
      : PieceReader(read_call), sides_(call()), rows_(call().path) {}

 private:
  Table ReadPiece() override {
    const bool is_last = !ReadRows();
    Table table = rows_.TakeTable();
    table.queries = std::exchange(queries_, {});
    table.advice = Cat("Weights come from ", call().path, ".weight, one a line.");
    qids_ = {};
    if (std::exchange(is_first_, false)) RejectOtherText(table);
    sides_.AddWeights(table, is_last);
    return table;
  }

  // False if the file ended. Only the next row can show that a query is over.
  bool ReadRows() {
    bool has_more = true;
    while (has_more && rows_.size() == 0) has_more = ParseLines(rows_);
    GroupNewRows();
    const bool keeps_queries = !call().eager || sides_.exist();
    if (!has_more || queries_.empty() || !keeps_queries) return has_more;
    while (const auto line = file().NextLine()) {
      const std::string_view fields = LibsvmFields(*line);
      if (!fields.empty() && StartsQuery(fields)) {
        file().Unread();
        return true;
      }
      rows_.Add(*line, file().line());
      GroupNewRows();
    }
    return false;
  }

  bool StartsQuery(std::string_view fields) {
    if (!rows_.has_qids()) return sides_.StartsQuery().value_or(true);
    fields.remove_prefix(std::min(fields.find("qid:"), fields.size()));
    return NextWord(fields) != Cat("qid:", rows_.qids()[rows_.size() - 1]);
  }

  void GroupNewRows() {
    for (auto row = static_cast<int>(queries_.size()); row < rows_.size(); ++row) {
      if (rows_.has_qids()) {
        queries_.push_back(qids_.Add(rows_.qids()[row]));
        continue;
      }
      const std::optional<bool> starts = sides_.StartsQuery();
      if (!starts) return;
      queries_.push_back(row == 0 ? 0 : queries_.back() + (*starts ? 1 : 0));
      sides_.TakeRow();
    }
  }

  LibsvmSides sides_;
  LibsvmRows rows_;
  bool is_first_ = true;

  // Of this piece.
  std::vector<int> queries_;
  Vocabulary qids_;
};

const RegisterReader kLibsvm({.type = "libsvm", .open = OpenPieces<LibsvmReader>});

}  // namespace
}  // namespace paddle_mini
