#include "data/batching/grouping.h"

#include <algorithm>
#include <map>

#include "paddle_mini/base/memory.h"
#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {
namespace {

// For each group of nodes that has to be sequences, a layer that says so.
std::map<int, int> GroupsInSequences(const Graph& graph, const std::vector<bool>& needed,
                                     const std::vector<RowLayout>& layouts) {
  std::map<int, int> askers;
  for (int i = 0; i < graph.num_nodes(); ++i) {
    if (!needed[i]) continue;
    const Graph::Node& node = graph.node(i);
    if (node.activation->name == "sequence_softmax") askers.emplace(layouts[i].group, i);
    for (const Graph::Input& input : node.inputs) {
      if (input.spec->sequence) askers.emplace(layouts[input.node].group, i);
    }
  }
  return askers;
}

bool HaveSameRow(const Dataset::Part& part, int a, int b) {
  const Rows& rows = part.rows;
  const auto same = [&](const auto& values) {
    const auto cut = [&](size_t row) {
      const size_t width = rows.form == Form::kDense ? rows.width : 1;
      return rows.form == Form::kSparse ? std::span(values.begin() + rows.row_starts[row],
                                                    values.begin() + rows.row_starts[row + 1])
                                        : std::span(values).subspan(row * width, width);
    };
    return values.empty() || std::ranges::equal(cut(a), cut(b));
  };
  const auto packed = [&](size_t row) {
    return std::as_bytes(
        std::span(part.packed).subspan(row * part.packed_width, part.packed_width));
  };
  return std::ranges::equal(packed(a), packed(b)) && same(rows.values) && same(rows.ids) &&
         same(part.bytes);
}

void RequireOneRowAQuery(const Dataset::Part& part, const DataSlot& slot, const Dataset& data,
                         const Table& table) {
  std::vector<int> firsts;
  for (int row = 0; row < data.num_rows; ++row) {
    const auto query = static_cast<size_t>(data.queries[row]);
    if (query == firsts.size()) firsts.push_back(row);
    if (HaveSameRow(part, row, firsts[query])) continue;
    Fail(table.At(row), "layer ", Quote(slot.name),
         " takes one value for each sequence, but this row's value differs from the first row's. "
         "Give all the rows of a sequence the same value.");
  }
}

void RequireSameLengths(const Rows& rows, const DataSlot& slot, const Rows& others,
                        const DataSlot& other, const Table& table) {
  const std::vector<int>&own = rows.sequence_starts, &theirs = others.sequence_starts;
  const auto end = static_cast<int>(std::ranges::mismatch(own, theirs).in1 - own.begin());
  if (end == std::ssize(own)) return;
  Fail(table.At(end - 1), "layer ", Quote(slot.name), " gets ",
       Count(own[end] - own[end - 1], "step"), " and layer ", Quote(other.name), " gets ",
       theirs[end] - theirs[end - 1],
       ", but they need the same number. The encoder \"tokens\" splits a cell only at spaces, "
       "while \"words\" also splits at punctuation.");
}

void MatchQueries(const Network& network, const std::vector<RowLayout>& layouts, const Table& table,
                  Dataset& data) {
  for (size_t i = 0; i < data.parts.size(); ++i) {
    if (!data.parts[i]) continue;
    const DataSlot& slot = network.data()[i];
    if (data.parts[i]->has_sequence_cells()) {
      Fail(data.path, ": its rows are grouped into sequences, so those in the cells of layer ",
           Quote(slot.name),
           " would be nested, which is not supported unless each is pooled and then ranked. Use "
           "the encoder \"ids\".");
    }
    data.parts[i]->once_a_query = layouts[slot.node].per_sequence();
    if (data.parts[i]->once_a_query) RequireOneRowAQuery(*data.parts[i], slot, data, table);
  }
}

// CTC cannot align a transcript with fewer steps than it has labels and repeats, and gives it no
// cost.
void CountLongTranscripts(const Network& network, const std::vector<RowLayout>& layouts,
                          const Graph::Node& cost, Dataset& data) {
  const int input = cost.inputs[0].node, label_slot = network.node(cost.inputs[1].node).slot;
  const auto cells_of = [&](int slot) -> const Rows* {
    const auto& part = data.parts[slot];
    return part && part->has_sequence_cells() ? &part->rows : nullptr;
  };
  const std::vector<bool> upstream = network.graph().Upstream({input});
  const Rows *labels = label_slot < 0 ? nullptr : cells_of(label_slot), *steps = nullptr;
  for (int slot = 0; slot < std::ssize(data.parts) && !steps; ++slot)
    steps = upstream[network.data()[slot].node] ? cells_of(slot) : nullptr;
  int64_t count = 0;
  for (int row = 0; labels && steps && row < data.num_rows; ++row) {
    int needed = 0;
    for (int i = labels->sequence_starts[row]; i < labels->sequence_starts[row + 1]; ++i)
      needed += i > labels->sequence_starts[row] && labels->ids[i] == labels->ids[i - 1] ? 2 : 1;
    count += needed > layouts[input].RowsFor(steps->sequence_starts[row + 1] -
                                             steps->sequence_starts[row])
                 ? 1
                 : 0;
  }
  data.left_out[LeftOut::kLongTranscript] = count;
  data.notes.AddCount(data.path + ": the cost leaves out ", count, "transcript",
                      " too long to align with the input.");
}

// A sequence or a query cannot be split among batches.
void RequireRoomForLongest(const Network& network, const std::vector<bool>& needed,
                           const std::vector<RowLayout>& layouts, const Table& table,
                           const Dataset& data) {
  constexpr int kSurelyShort = 1 << 10;
  int longest = kSurelyShort, its_row = -1;
  const auto meet = [&](int length, int row) {
    if (length <= longest) return;
    longest = length;
    its_row = row;
  };
  for (const auto& part : data.parts) {
    for (int row = 0; part && part->has_sequence_cells() && row < data.num_rows; ++row)
      meet(part->rows.sequence_starts[row + 1] - part->rows.sequence_starts[row], row);
  }
  if (std::ssize(data.queries) > kSurelyShort) {
    std::vector<int> lengths(table.NumSamples());
    for (const int query : data.queries) ++lengths[query];
    for (int row = 0; row < data.num_rows; ++row) meet(lengths[data.queries[row]], row);
  }
  if (its_row < 0) return;
  RequireSequenceRoom(
      network, [&](int node) { return needed[node] ? layouts[node].RowsFor(longest) : 0; },
      Cat(table.At(its_row), "the sequence or query that starts here has a length of ", longest,
          ", and"));
}

}  // namespace

void MatchPartsToLayers(const Network& network, const std::vector<bool>& needed,
                        const std::vector<RowLayout>& layouts, const Table& table, Dataset& data) {
  RequireRoomForLongest(network, needed, layouts, table, data);
  const auto has_cells = [](const auto& part) { return part && part->has_sequence_cells(); };
  const Graph& graph = network.graph();
  const bool nests = std::ranges::any_of(layouts, &RowLayout::in_lists) &&
                     std::ranges::any_of(data.parts, has_cells);
  if (!data.queries.empty() && !nests) return MatchQueries(network, layouts, table, data);
  for (const int cost : graph.objective_nodes()) {
    const Graph::Node& node = graph.node(cost);
    if (needed[cost] && node.inputs.size() > 1 && IsTranscript(*node.inputs[1].spec))
      CountLongTranscripts(network, layouts, node, data);
  }

  if (std::ranges::none_of(data.parts, has_cells) &&
      std::ranges::none_of(graph.nodes(), [&](const Graph::Node& node) {
        return needed[&node - graph.nodes().data()] && node.takes_sequences();
      }))
    return;

  const std::map<int, int> askers = GroupsInSequences(graph, needed, layouts);
  std::map<int, size_t> leaders;  // For each group, its first part with sequences.
  for (size_t i = 0; i < data.parts.size(); ++i) {
    if (has_cells(data.parts[i])) leaders.emplace(layouts[network.data()[i].node].group, i);
  }
  for (size_t i = 0; i < data.parts.size(); ++i) {
    if (!data.parts[i]) continue;
    const DataSlot& slot = network.data()[i];
    const RowLayout layout = layouts[slot.node];
    const auto leader = leaders.find(layout.group);
    if (has_cells(data.parts[i]) && layout.per_sequence()) {
      Fail(data.path, ": layer ", Quote(slot.name),
           " takes one row for each sequence, but its encoder gives it a row for each word. Use "
           "another encoder, or pool this layer too.");
    } else if (has_cells(data.parts[i])) {
      RequireSameLengths(data.parts[i]->rows, slot, data.parts[leader->second]->rows,
                         network.data()[leader->second], table);
    } else if (leader != leaders.end()) {
      Fail(data.path, ": layer ", Quote(network.data()[leader->second].name),
           " has a row for each word, but layer ", Quote(slot.name),
           " has one for each row of the file. Pool the first with average, max or seqlastins, or "
           "give the second the encoder \"tokens\".");
    } else if (askers.contains(layout.group) && data.queries.empty()) {
      Fail(data.path, ": ", graph.Describe(askers.at(layout.group)),
           " needs rows grouped into queries or sequences. In a table, name their column with "
           "--query_column, or call it qid; in libsvm, give each line a qid:; or put the size of "
           "each query in ",
           data.path, ".query. For text, use the format \"conll\", or give layer ",
           Quote(slot.name), " the encoder \"words\".");
    }
  }
}

}  // namespace paddle_mini
