#include "paddle_mini/check/random_feed.h"

#include <algorithm>
#include <set>

#include "math/random.h"
#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {
namespace {

float RandomValue(InputKind kind, bool positive, Random& random) {
  switch (kind) {
    case InputKind::kProbabilities:
    case InputKind::kSoftLabel:
      return static_cast<float>(random.Uniform(0.1, 0.9));
    case InputKind::kWeight:
      return static_cast<float>(random.Uniform(0.5, 1.5));
    case InputKind::kRelevance:
      return static_cast<float>(random.Below(4));
    case InputKind::kNegatives:
      return random.Below(4) == 0 ? kLeftOut : static_cast<float>(random.Normal());
    case InputKind::kLabelSet:
    case InputKind::kBinaryLabel:
      return static_cast<float>(random.Below(2));
    default:
      return static_cast<float>(positive ? random.Uniform(0.2, 1) : random.Normal());
  }
}

Rows RandomRows(const DataSlot& slot, int count, bool positive, Random random) {
  Rows rows{.form = slot.shape.form, .width = slot.shape.width, .count = count};
  if (rows.form == Form::kDense) {
    rows.values.resize(static_cast<size_t>(count) * rows.width);
    for (float& value : rows.values) value = RandomValue(slot.kind, positive, random);
  } else if (rows.form == Form::kIds) {
    const bool unbounded = slot.NumIds() == std::numeric_limits<int>::max();
    for (int row = 0; row < count; ++row)
      rows.ids.push_back(random.Below(unbounded ? 4 : slot.NumIds()));
  } else {
    rows.row_starts = {0};
    for (int row = 0; row < count; ++row) {
      std::set<int> columns;
      for (int draws = random.Below(5); draws > 0; --draws)
        columns.insert(random.Below(rows.width));
      for (const int column : columns) {
        rows.ids.push_back(column);
        if (slot.kind != InputKind::kLabelSet)
          rows.values.push_back(RandomValue(slot.kind, positive, random));
      }
      rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
    }
  }
  return rows;
}

// Every data layer draws the same steps.
std::vector<int> RandomStarts(RowLayout layout, int samples, uint64_t seed) {
  Random steps(SubKey(seed, "lengths"));
  std::vector<int> starts = {0};
  for (int i = 0; i < samples; ++i)
    starts.push_back(starts.back() + layout.RowsFor(1 + steps.Below(7)));
  return starts;
}

}  // namespace

Feed RandomFeed(const Network& network, int samples, uint64_t seed, bool positive) {
  const Graph& graph = network.graph();
  const std::vector<RowLayout> layouts = LayOutRows(network);
  const int negatives = graph.matcher() ? network.node(*graph.matcher()).ports[2].width : 0;
  Feed feed;
  for (const DataSlot& slot : network.data()) {
    const RowLayout layout = layouts[slot.node];
    const bool has_negatives = negatives > 0 && graph.Tower(1)[slot.node];
    std::vector<int> starts;
    if (graph.takes_sequences() && !layout.per_sequence())
      starts = RandomStarts(layout, samples, seed);
    const int rows = (starts.empty() ? samples : starts.back()) + (has_negatives ? negatives : 0);
    feed.push_back(RandomRows(slot, rows, positive, Random(SubKey(seed, slot.name))));
    if (!has_negatives) feed.back().sequence_starts = std::move(starts);
    if (!layout.in_lists) continue;
    constexpr int kListRows = 3;
    for (int row = 0; row < rows; row += kListRows) feed.back().sequence_starts.push_back(row);
    feed.back().sequence_starts.push_back(rows);
  }
  return feed;
}

}  // namespace paddle_mini
