// libsvm and LETOR text: `label qid:7 1:0.5 3:1e-3 # comment`. docs/files.md has the details.

#include <algorithm>
#include <utility>

#include "data/features/vocabulary.h"
#include "data/io/side_files.h"
#include "data/reader.h"
#include "data/readers/libsvm_counts.h"
#include "data/readers/libsvm_rows.h"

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

int64_t CountLibsvmRows(const ReadCall& call) {
  InputFile file(call.path, call.config.encoding());
  int64_t rows = 0;
  for (; const auto line = file.NextLine(); file.StartPiece()) {
    const std::string_view fields = LibsvmFields(*line);
    if (file.line() <= call.config.skip_rows() || fields.empty()) continue;
    rows += rows == 0 && LibsvmCounts::Of(fields) ? 0 : 1;
  }
  return rows;
}

class LibsvmReader final : public PieceReader {
 public:
  explicit LibsvmReader(const ReadCall& read_call)
      : PieceReader(read_call),
        sides_(call(), [this] { return CountLibsvmRows(call()); }),
        rows_(call().path) {}

 private:
  Table ReadPiece() override {
    const bool is_last = !ReadRows();
    Table table = rows_.TakeTable();
    table.queries = std::exchange(queries_, {});
    table.advice = Cat("If you need row weights, they come from ", call().path,
                       ".weight, one per line, or from cost: or label:weight in the lines.");
    if (table.num_rows > 0 && table.Text("label", "")[0].empty())
      table.advice += kLibsvmWeightAdvice;
    qids_ = {};
    if (std::exchange(is_first_, false)) {
      RejectOtherText(table);
      if (rows_.weights().after_label)
        table.notes.Add(table.path + ": read the a:b that starts a line as label:weight.");
    }
    if (counts_) counts_->Check(table, is_last);
    if (sides_.has_weights())
      table.Add("weight", sides_.TakeWeights(table.num_rows, table.queries));
    return table;
  }

  // False if the file has no rows.
  bool ReadFirstRow() {
    while (const auto next = file().NextLine()) {
      const std::string line(*next);
      if (LibsvmFields(line).empty()) continue;
      RejectJsonLine(line, file().Here());
      if (!counts_ && (counts_ = LibsvmCounts::Of(LibsvmFields(line), file().Here()))) continue;
      rows_.set_weights(LibsvmWeights::Of(
          Cat(line, "\n", file().Peek(LibsvmWeights::kBytesToSettle, call().eager))));
      if (rows_.weights().exist() && sides_.has_weights()) {
        Fail(call().path, ": its lines have weights, and so does ", sides_.weights_path(),
             ". Remove one or the other.");
      }
      rows_.Add(line, file().line());
      return true;
    }
    return false;
  }

  // False if the file ended. Only the next row can show that a query is over.
  bool ReadRows() {
    bool has_more = !is_first_ || (ReadFirstRow() && (PieceIsFull() || ParseLines(rows_)));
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

  SideFiles sides_;
  std::optional<LibsvmCounts> counts_;
  LibsvmRows rows_;
  bool is_first_ = true;

  // Of this piece.
  std::vector<int> queries_;
  Vocabulary qids_;
};

const RegisterReader kLibsvm({.type = "libsvm",
                              .open = OpenPieces<LibsvmReader>,
                              .scatters_queries = true,
                              .reads_side_files = true});

}  // namespace
}  // namespace paddle_mini
