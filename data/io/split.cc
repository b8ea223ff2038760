#include "data/io/split.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/features/vocabulary.h"
#include "data/io/class_cover.h"
#include "data/typed_columns.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// For each row, a number that it shares with those that have the same value in the column.
std::vector<int> GroupsByValue(const std::string& column, const Schema& schema,
                               const Table& table) {
  const std::string& name = table.names[table.Find(column, "the split")];
  const MaybeBorrowed<NameColumn> cells = ColumnRef{table, name, "the split"}.Names();
  Vocabulary values;
  std::vector<int> groups(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row)
    groups[row] = values.Add(KeyOfName(cells->name(cells->codes[row]), schema[name]));
  return groups;
}

// For each row, the number of the group that it has to stay with.
std::vector<int> GroupsOf(const DataConfig& config, const Schema& schema, const Table& table) {
  if (config.has_split_by()) return GroupsByValue(config.split_by(), schema, table);
  if (!table.queries.empty()) return table.queries;
  std::vector<int> groups(table.num_rows);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

// The same, numbered from the latest. Rows of one time stay together, and a query has the time of
// its last row.
std::vector<int> GroupsByTime(const std::string& column, const Schema& schema, const Table& table) {
  const std::vector<double> times = ReadTimes(table, schema, column);
  const auto sample = [&](int row) { return table.queries.empty() ? row : table.queries[row]; };
  std::vector<double> latest(table.NumSamples(), -INFINITY);
  for (int row = 0; row < table.num_rows; ++row)
    latest[sample(row)] = std::max(latest[sample(row)], times[row]);
  std::vector<double> distinct = latest;
  std::ranges::sort(distinct, std::greater());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  std::vector<int> groups(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row)
    groups[row] = static_cast<int>(
        std::ranges::lower_bound(distinct, latest[sample(row)], std::greater()) - distinct.begin());
  return groups;
}

HeldOut SplitRows(const Table& table, const auto& is_held_out) {
  std::vector<int> train, valid;
  for (int row = 0; row < table.num_rows; ++row) (is_held_out(row) ? valid : train).push_back(row);
  HeldOut parts{{table.Take(train)}, {table.Take(valid)}};
  parts.train.table.notes = table.notes;
  return parts;
}

// Every user keeps a row to train on. Of rows with one time, or with none, the last is the latest.
HeldOut HoldOutLatest(const DataConfig& config, const Schema& schema, const Table& table) {
  const std::vector<int> users = GroupsByValue(config.user_column(), schema, table);
  std::vector<int> wanted(std::ranges::max(users) + 1), order(table.num_rows);
  for (const int user : users) ++wanted[user];
  const double amount = config.valid_per_user();
  for (int& count : wanted) {
    const double asked = amount >= 1 ? amount : std::max(std::round(amount * count), 1.0);
    count = static_cast<int>(std::min<double>(asked, count - 1));
  }
  std::iota(order.rbegin(), order.rend(), 0);
  if (const std::string column = TimeColumnOf(config); !column.empty()) {
    const std::vector<double> times = ReadTimes(table, schema, column);
    std::ranges::stable_sort(order, std::greater(), [&](int row) { return times[row]; });
  }
  std::vector<bool> is_held_out(table.num_rows);
  for (const int row : order) is_held_out[row] = wanted[users[row]]-- > 0;
  return SplitRows(table, [&](int row) -> bool { return is_held_out[row]; });
}

}  // namespace

std::vector<double> ReadTimes(const Table& table, const Schema& schema, const std::string& column) {
  constexpr std::string_view kReader = "ordering the rows";
  const ColumnRef ref{table, table.names[table.Find(column, kReader)], kReader};
  const ColumnSchema& type = schema[schema[column].has_name() ? column : ref.name];
  constexpr std::string_view kAdvice =
      "Give every row a number, or every row a date such as 2024-01-31, as in the training data.";
  const NumberColumn cells = ref.Numbers(type, 0, kAdvice);
  std::vector<double> times(table.num_rows);
  for (int row = 0; row < table.num_rows; ++row) {
    times[row] = cells(row);
    if (!std::isfinite(times[row])) ref.Reject(row, "its time", kAdvice);
  }
  return times;
}

Table SampleOf(Source source, int rows) {
  const auto all = static_cast<double>(source.stream ? source.stream->survey().whole.rows
                                                     : source.table.num_rows);
  if (!source.stream && all <= rows) return std::move(source.table);
  Table sample{.path = source.table.path};
  uint64_t pieces = 0;
  const auto add = [&](const Table& piece) {
    std::vector<int> chosen;
    for (int row = 0; row < piece.num_rows; ++row) {
      const int own = piece.queries.empty() ? row : piece.queries[row];
      // The first is always taken, so a few large queries never give an empty sample.
      const bool is_first = pieces == 0 && own == 0;
      if (is_first || Random(SubKey(SubKey(0, pieces), own)).Uniform() < rows / all)
        chosen.push_back(row);
    }
    ++pieces;
    if (!chosen.empty()) sample.Merge(piece.Take(chosen));
  };
  source.stream ? source.stream->Scan(add) : add(source.table);
  return sample;
}

std::string TimeColumnOf(const DataConfig& config) {
  return config.has_split_by()        ? ""
         : config.has_split_by_time() ? config.split_by_time()
                                      : config.time_column();
}

HeldOut HoldOut(const DataConfig& config, const Schema& schema, const Source& source,
                std::span<const ClassColumn> classes, uint64_t seed) {
  const Phase phase("holding out validation rows");
  const Table& table = source.table;
  if (source.stream) {
    const auto kept = GroupsToKeep(*source.stream, schema, classes, seed);
    return {{table, source.stream->Only(Stream::Part::kTraining, seed, kept)},
            {table, source.stream->Only(Stream::Part::kHeldOut, seed, kept)}};
  }
  if (config.valid_per_user() > 0) return HoldOutLatest(config, schema, table);
  const std::string times = TimeColumnOf(config);
  const std::vector<int> groups =
      times.empty() ? GroupsOf(config, schema, table) : GroupsByTime(times, schema, table);
  std::vector<int> sizes(std::ranges::max(groups) + 1);
  for (const int group : groups) ++sizes[group];
  if (sizes.size() < 2) {
    Fail(table.path,
         ": all its rows have to stay together, so none can be held out. Give --valid_data, or "
         "--set=valid_share=0.");
  }
  std::vector<int> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (times.empty()) Random(SubKey(seed, "split")).Shuffle(std::span(order));
  std::vector<bool> is_held_out(sizes.size());
  ClassCover cover(table, schema, times.empty() ? classes : classes.first(0), groups);
  if (times.empty() && !classes.empty() && std::ranges::all_of(classes, &ClassColumn::is_label))
    cover.Stratify(seed, order);
  double held_out = 0;
  for (const int group : std::span(order).first(order.size() - 1)) {
    is_held_out[group] = held_out < config.valid_share() * table.num_rows && cover.Spare(group);
    if (is_held_out[group]) held_out += sizes[group];
  }
  return SplitRows(table, [&](int row) -> bool { return is_held_out[groups[row]]; });
}

}  // namespace paddle_mini
