#include "data/features/preprocessor.h"

#include <algorithm>

#include "data/batching/grouping.h"
#include "data/io/side_files.h"
#include "paddle_mini/decoder.h"

namespace paddle_mini {
namespace {

std::vector<int> RowsWithNoLabel(const DataSlot& slot, const Dataset::Part& part,
                                 const Dataset& data) {
  const Rows& rows = part.rows;
  if (slot.kind == InputKind::kLabelSet || rows.form == Form::kDense) return {};
  std::vector<int> found;
  for (int row = 0, queries = 0; row < rows.count; ++row) {
    if (part.once_a_query && data.queries[row] != queries) continue;
    ++queries;
    if (rows.form == Form::kIds ? rows.ids[row] == Rows::kUnknownId
                                : rows.row_starts[row] == rows.row_starts[row + 1])
      found.push_back(row);
  }
  return found;
}

void CountUnknownLabels(const Network& network, Dataset& data) {
  data.num_unknown_labels = 0;
  data.unscored_rows.clear();
  const bool has_queries = network.graph().takes_sequences() && !data.queries.empty();
  bool has_known = false;
  for (size_t i = 0; i < data.parts.size(); ++i) {
    if (!data.parts[i] || !IsLabel(network.data()[i].kind)) continue;
    const Dataset::Part& part = *data.parts[i];
    has_known |= part.rows.form == Form::kDense ||
                 std::ranges::any_of(part.rows.ids, [](int id) { return id >= 0; });
    data.left_out[LeftOut::kMissingLabel] += std::ranges::count(part.rows.missing, 1);
    std::vector<int> rows = RowsWithNoLabel(network.data()[i], part, data);
    if (std::ssize(rows) <= data.num_unknown_labels) continue;
    data.num_unknown_labels = static_cast<int>(rows.size());
    data.labels_steps = part.has_sequence_cells() || (has_queries && !part.once_a_query);
    data.unscored_rows = data.labels_steps ? std::vector<int>() : std::move(rows);
  }
  data.has_known_labels =
      has_known || data.num_unknown_labels + data.left_out[LeftOut::kLabelsInSets] == 0;
}

// A crf reads whole sentences, even if the layers below it score each word alone.
bool AreDecoded(const Network& network, const std::vector<int>& targets) {
  const Graph& graph = network.graph();
  return std::ranges::any_of(targets, [&](int target) {
    return std::ranges::any_of(graph.node(target).uses, [&](Graph::Use use) {
      return network.As<Decoder>(use.node) != nullptr;
    });
  });
}

int FileRowOf(const Dataset::Part& part, int row) {
  if (!part.has_sequence_cells()) return row;
  const std::vector<int>& starts = part.rows.sequence_starts;
  return static_cast<int>(std::ranges::upper_bound(starts, row) - starts.begin()) - 1;
}

}  // namespace

std::map<std::string, Shape> ShapesOf(const FittedFeeds& feeds) {
  std::map<std::string, Shape> shapes;
  for (const FittedFeed& feed : feeds) {
    const Form form = feed.form() == FittedFeed::DENSE ? Form::kDense
                      : feed.form() == FittedFeed::IDS ? Form::kIds
                                                       : Form::kSparse;
    const float unit = ScalesTargets(feed) ? 1 / feed.scale(0) : 1;
    shapes[feed.layer()] = {feed.width(),
                            form,
                            feed.sequence(),
                            {feed.class_counts().begin(), feed.class_counts().end()},
                            unit};
    if (feed.sequence() && !feed.class_counts().empty())
      shapes[feed.layer()].tags.assign(feed.classes().begin(), feed.classes().end());
  }
  return shapes;
}

bool ScalesTargets(const FittedFeed& feed) {
  return !feed.scale().empty() && EncoderOf(feed).reads == EncoderSpec::Reads::kNumbers;
}

float UnscaledTarget(const FittedFeed& feed, float value) {
  const double center = feed.exact_center().empty() ? feed.center(0) : feed.exact_center(0);
  return static_cast<float>(value / feed.scale(0) + center);
}

bool HasFittedScaling(const FittedFeed& feed) {
  const auto is_scaled = [](const FittedNumber& number) {
    return number.scale() != 1 || number.center() != 0;
  };
  const bool only_divides_bytes =
      EncoderOf(feed).reads == EncoderSpec::Reads::kMatrix && !feed.settings().has_scaling();
  return std::ranges::any_of(feed.numbers(), is_scaled) ||
         (!feed.scale().empty() && !only_divides_bytes);
}

Preprocessor::Preprocessor(const Schema& schema, const FittedFeeds& feeds, const Network& network,
                           const std::vector<int>& targets, bool are_items)
    : schema_(schema),
      feeds_(feeds),
      network_(network),
      needed_(network.graph().Upstream(targets)),
      reads_groups_(network.graph().ReadsSequences(targets) || AreDecoded(network, targets)) {
  Vocabulary columns;
  for (int slot = 0; slot < std::ssize(feeds); ++slot) {
    const EncoderSpec& encoder = EncoderOf(feeds[slot]);
    if (!needed_[network.data()[slot].node] || encoder.is_sampled) continue;
    if (IsHistory(feeds[slot]) && !are_items) continue;
    steps_.push_back({slot, encoder, FeedIndex(feeds[slot]), false});
    // A cell that is cut into words is a sequence by itself.
    reads_groups_ &= !encoder.makes_sequences;
    for (const std::string& column : feeds[slot].column()) {
      if (columns.Add(column) == std::ssize(columns_)) columns_.push_back(column);
    }
  }
  for (Step& step : steps_) {
    const auto& own = feeds[step.slot].column();
    step.is_only_reader = !own.empty() && columns.count(columns.Find(own[0])) == 1;
  }
  const auto makes_sequences = [](const Step& step) { return step.encoder.makes_sequences; };
  if (std::ranges::any_of(feeds, IsHistory)) {
    reads_groups_ = false;  // The sequences are made from what the model knows.
  } else if (network.graph().takes_sequences() || std::ranges::any_of(steps_, makes_sequences)) {
    layouts_ = LayOutRows(network);
  }
}

// Rows with no weights get weight 1, and judgements that are not clicks have no positions. In some
// formats a row that lacks any column has a missing value there.
void Preprocessor::AddAbsentColumns(Table& table, Dataset& data) const {
  const auto is_here = [&](const std::string& name) { return table.IndexOf(name).has_value(); };
  const std::string& weights = schema_.ColumnOf(ColumnSchema::WEIGHT);
  if (!weights.empty() && !is_here(weights) && std::ranges::count(columns_, weights) > 0) {
    static constexpr double kOne = 1;
    const std::optional<int> beside = table.IndexOf(Cat(kWeightFileColumn));
    table.Add(weights, beside ? table.columns[*beside]
                              : NumberColumn{.data = &kOne, .count = table.num_rows, .stride = 0});
    if (!beside) data.notes.Add(table.path + ": it has no weights, so each row gets weight 1.");
  }
  const std::string& positions = schema_.ColumnOf(ColumnSchema::POSITION);
  if (!positions.empty() && !is_here(positions) && std::ranges::count(columns_, positions) > 0)
    table.AddGaps(positions);
  if (!table.has_optional_columns || std::ranges::none_of(columns_, is_here)) return;
  for (const std::string& name : columns_) {
    if (is_here(name)) continue;
    table.AddGaps(name);
    data.notes.AddCountIn(name, table.path + ": ", table.num_rows, "cell",
                          " had no key in these lines, and counted as missing.");
  }
}

void Preprocessor::Encode(Table& table, Dataset& data, const CpuDevice& host, bool may_take) const {
  data.notes.Merge(std::exchange(table.notes, {}));
  AddAbsentColumns(table, data);
  data.path = table.path;
  data.num_rows = table.num_rows;
  data.queries = table.queries;
  data.left_out = {};
  data.parts.resize(feeds_.size());
  for (const Step& step : steps_) {
    const FittedFeed& feed = feeds_[step.slot];
    const DataSlot& slot = network_.data()[step.slot];
    Dataset::Part& part =
        data.parts[step.slot] ? *data.parts[step.slot] : data.parts[step.slot].emplace();
    part.Reset(slot.shape.form, feed.width());
    const std::string& consumer = slot.rules.empty() ? slot.name : slot.rules[0].owner;
    step.encoder.encode({{table, schema_, feed.column(), consumer, host},
                         feed,
                         slot,
                         step.index.classes,
                         step.index.buckets,
                         may_take && step.is_only_reader,
                         data},
                        part);
    if (const auto bad = FindBadRow(slot, part.rows, /*allow_unknown_ids=*/true))
      Fail(table.At(FileRowOf(part, bad->row)), bad->problem);
  }
  if (!layouts_.empty()) MatchPartsToLayers(network_, needed_, layouts_, table, data);
  CountUnknownLabels(network_, data);
}

Dataset Preprocessor::Encode(Table table, const CpuDevice& host) const {
  Dataset data;
  Encode(table, data, host, /*may_take=*/true);
  return data;
}

}  // namespace paddle_mini
