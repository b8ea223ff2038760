#include "data/features/encoder.h"

#include <utility>

namespace paddle_mini {

int FitCall::DeclaredWidth() const {
  const Graph::Node& config = graph.node(node);
  // Legacy configs give a label size 1 to mean one id a row.
  if (config.size > (kind() == InputKind::kClassLabel ? 1 : 0)) return config.size;
  int width = 0;
  for (const Graph::Use use : config.uses) {
    if (graph.node(use.node).inputs[use.input].spec->kind == kind())
      width = std::max(width, graph.DeclaredWidth(use));
  }
  return width;
}

std::string FitCall::Consumer() const {
  for (const Graph::Use use : graph.node(node).uses) {
    if (graph.node(use.node).inputs[use.input].spec->kind == kind())
      return graph.Describe(use.node);
  }
  return graph.Describe(node);
}

void FitCall::CountRanges(Tally& tally, const std::function<void(int, int, Tally&)>& count) const {
  const RowRanges ranges(host, table.num_rows, table.Bytes());
  std::vector<Tally> later(ranges.count() - 1);
  ranges.ForEach([&](int range, int begin, int end) {
    if (range == 0) return count(begin, end, tally);
    Tally own;  // Tallies that lay side by side would share cache lines.
    count(begin, end, own);
    later[range - 1] = std::move(own);
  });
  for (Tally& more : later) tally.Merge(std::move(more));
}

std::vector<const TextColumn*> EncodeCall::texts() const {
  std::vector<const TextColumn*> columns(fitted.column_size());
  for (int col = 0; col < fitted.column_size(); ++col) columns[col] = &text(col);
  return columns;
}

Rows EncodeCall::SparseRows(const std::function<int64_t(int, int, Rows&)>& add,
                            int64_t& unknown) const {
  constexpr size_t kFirstIds = 256;  // Spares a request of one row several reallocations.
  const RowRanges ranges(host, table.num_rows, table.Bytes());
  std::pair<Rows, int64_t> first;
  std::vector<std::pair<Rows, int64_t>> later(ranges.count() - 1);
  ranges.ForEach([&](int range, int begin, int end) {
    Rows own{.form = Form::kSparse, .width = fitted.width(), .count = end - begin};
    own.row_starts.reserve(own.count + 1);
    own.row_starts.push_back(0);
    own.ids.reserve(kFirstIds);
    const int64_t own_unknown = add(begin, end, own);
    RequireFewEnoughValues(own.ids.size(), table.path);
    (range == 0 ? first : later[range - 1]) = std::pair(std::move(own), own_unknown);
  });
  Rows rows = std::move(first.first);
  unknown = first.second;
  for (auto& [more, more_unknown] : later) {
    AppendAllRows(std::exchange(more, {}), table.path, rows);
    unknown += more_unknown;
  }
  return rows;
}

}  // namespace paddle_mini
