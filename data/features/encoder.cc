#include "data/features/encoder.h"

#include <utility>

namespace paddle_mini {

std::vector<MaybeBorrowed<TextColumn>> FeedColumns::Texts() const {
  std::vector<MaybeBorrowed<TextColumn>> columns(size());
  for (int index = 0; index < size(); ++index) columns[index] = column(index).Text();
  return columns;
}

std::vector<MaybeBorrowed<NameColumn>> FeedColumns::Names() const {
  std::vector<MaybeBorrowed<NameColumn>> columns(size());
  ForEachColumn([&](int index) {
    columns[index] = column(index).Names(type(index).type() == ColumnSchema::LIST);
  });
  return columns;
}

std::vector<int64_t> FeedColumns::UsesOf(const NameColumn& cells) const {
  std::vector<int64_t> uses(cells.names->size());
  for (int row = 0; row < cells.size(); ++row) {
    for (const int code : cells[row]) uses[code] += Repeats(row);
  }
  return uses;
}

int DeclaredWidthOf(const Graph& graph, int node) {
  const Graph::Node& config = graph.node(node);
  const InputKind kind = graph.KindOf(node);
  // Legacy configs give a label size 1 to mean one id a row.
  if (config.size > (kind == InputKind::kClassLabel ? 1 : 0)) return config.size;
  int width = 0;
  for (const Graph::Use use : config.uses) {
    if (graph.node(use.node).inputs[use.input].spec->kind == kind)
      width = std::max(width, graph.DeclaredWidth(use));
  }
  return width;
}

void FitCall::CountRanges(Tally& tally, const std::function<void(int, int, Tally&)>& count) const {
  const RowRanges ranges(host, table.num_rows, table.Bytes());
  std::vector<Tally> later(ranges.count() - 1);
  ranges.ForEach([&](int range, int begin, int end) {
    if (range == 0) return count(begin, end, tally);
    Tally own;  // Adjacent tallies would share cache lines.
    count(begin, end, own);
    later[range - 1] = std::move(own);
  });
  for (Tally& more : later) tally.Merge(std::move(more));
}

void FitCall::CountNames(const std::function<void(int, std::string_view, int64_t)>& count) const {
  const std::vector<MaybeBorrowed<NameColumn>> columns = Names();
  std::vector<std::vector<int64_t>> uses(size());
  ForEachColumn([&](int index) { uses[index] = UsesOf(*columns[index]); });
  for (int row = 0; row < table.num_rows; ++row) {
    ReportRow(row, 0, table.num_rows);
    for (int index = 0; index < size(); ++index) {
      const NameColumn& cells = *columns[index];
      if (cells[row].empty()) count(index, "", Repeats(row));
      for (const int code : cells[row]) {
        if (uses[index][code] > 0)
          count(index, cells.name(code), std::exchange(uses[index][code], 0));
      }
    }
  }
}

void EncodeCall::Surprise(int index, int64_t count, std::string_view noun,
                          std::string_view what) const {
  data.num_surprises += count;
  if (count > 0 && data.takes_notes)
    data.notes.AddCountIn(names[index], table.path + ": ", count, Cat(noun), Cat(what));
}

int64_t EncodeCall::SparseRows(const std::function<int64_t(int, int, Rows&)>& add,
                               Rows& out) const {
  const RowRanges ranges(host, table.num_rows, table.Bytes());
  int64_t sum = 0;
  std::vector<std::pair<Rows, int64_t>> later(ranges.count() - 1);
  ranges.ForEach([&](int range, int begin, int end) {
    Rows own = range == 0 ? std::exchange(out, {}) : Rows();
    ResetRows(Form::kSparse, fitted.width(), own);
    own.count = end - begin;
    own.row_starts.reserve(own.count + 1);
    (range == 0 ? sum : later[range - 1].second) = add(begin, end, own);
    RequireFewEnoughValues(own.ids.size(), table.path);
    (range == 0 ? out : later[range - 1].first) = std::move(own);
  });
  for (auto& [more, more_sum] : later) {
    AppendAllRows(std::exchange(more, {}), table.path, out);
    sum += more_sum;
  }
  return sum;
}

bool MayBeHistory(const Graph& graph, int node) {
  const std::optional<int> cost = graph.matcher();
  return cost && graph.node(*cost).inputs[1].spec->may_have_lists && graph.Tower(0)[node] &&
         !graph.Tower(1)[node];
}

bool MayLackLabel(const Schema& schema, const std::string& column) {
  return schema[column].role() == ColumnSchema::LABEL &&
         std::ranges::count(schema.stored().columns(), ColumnSchema::LABEL, &ColumnSchema::role) >
             1;
}

}  // namespace paddle_mini
