#include "model/search/text_preprocessor.h"

#include <algorithm>
#include <set>

#include "data/typed_columns.h"

namespace paddle_mini {
namespace {

TextColumn AfterTitles(const TextColumn& titles, const TextColumn& texts) {
  TextColumn joined;
  for (int row = 0; row < texts.size(); ++row)
    joined.Add(Cat(titles[row], titles[row].empty() ? "" : " ", texts[row]));
  return joined;
}

}  // namespace

std::optional<int> IdColumnOf(const Table& table) {
  return table.IndexOf("id") ? table.IndexOf("id") : table.IndexOf("_id");
}

TextPreprocessor::TextPreprocessor(const Model& model, const std::vector<int>& targets,
                                   std::string usual)
    : Preprocessor(model.schema, model.feeds, model.network, targets), usual_(std::move(usual)) {}

bool TextPreprocessor::Suits(const Model& model, const std::vector<int>& targets) {
  const std::vector<bool> needed = model.network.graph().Upstream(targets);
  std::set<std::string> columns;
  for (size_t slot = 0; slot < model.feeds.size(); ++slot) {
    const FittedFeed& feed = model.feeds[slot];
    if (!needed[model.network.data()[slot].node]) continue;
    if (EncoderOf(feed).reads != EncoderSpec::Reads::kText) return false;
    columns.insert(feed.column().begin(), feed.column().end());
  }
  return columns.size() == 1;
}

std::string TextPreprocessor::ColumnIn(const Table& table) const {
  const std::string& own = columns()[0];
  if (!Parse<int>(own) && table.IndexOf(own)) return own;
  if (table.IndexOf("text")) return "text";
  if (table.IndexOf(usual_)) return usual_;
  const std::optional<int> ids = IdColumnOf(table);
  if (std::ssize(table.names) == (ids ? 2 : 1)) return table.names[ids == 0 ? 1 : 0];
  if (std::ranges::count(table.names, own) > 0) return own;
  if (Parse<int>(table.names[0]) && !table.lines.empty()) {
    Fail(table.path, ": it has ", table.names.size(),
         " columns and no header to say which has the text. "
         "Add a first line that names them, such as id and text. If each line is one text, give "
         "--set=format=lines.");
  }
  Fail(table.path,
       ": it is not clear which column has the text. Name it \"text\"; the columns are: ",
       Join(table.names, ", "), ". If each line is one text, give --set=format=lines.");
}

void TextPreprocessor::Encode(Table& table, Dataset& data, const CpuDevice& host,
                              bool /*may_take*/) const {
  const std::string name = ColumnIn(table), title = "title";
  const MaybeBorrowed<TextColumn> texts = ColumnRef{table, name, "the encoder"}.Text();
  Table own{.path = table.path,
            .num_rows = table.num_rows,
            .lines = table.lines,
            .notes = std::exchange(table.notes, {}),
            .file_paths = table.file_paths,
            .files = table.files};
  if (Parse<int>(name) && !Parse<int>(columns()[0]) && !table.lines.empty())
    own.notes.Add(
        table.path +
        ": its first row is read as a text. If it is a header, call the column \"text\".");
  const bool has_titles = SameName(name, "text") && table.IndexOf(title);
  own.Add(columns()[0], has_titles
                            ? AfterTitles(*ColumnRef{table, title, "the encoder"}.Text(), *texts)
                            : *texts);
  const auto& cells = std::get<TextColumn>(own.columns[0]);
  int64_t empty = 0;
  for (int row = 0; row < cells.size(); ++row) empty += cells[row].empty() ? 1 : 0;
  own.notes.AddCount(table.path + ": ", empty, "row", " had no text.");
  Preprocessor::Encode(own, data, host, /*may_take=*/true);
}

}  // namespace paddle_mini
