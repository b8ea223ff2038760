#include "data/io/split.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/features/vocabulary.h"
#include "math/random.h"

namespace paddle_mini {
namespace {

// For each row, the number of the group that it has to stay with.
std::vector<int> GroupsOf(const DataConfig& config, const Table& table) {
  std::vector<int> groups = table.queries;
  const std::string& name = config.has_split_by() ? config.split_by() : config.split_by_time();
  if (name.empty() && !groups.empty()) return groups;
  groups.resize(table.num_rows);
  std::iota(groups.begin(), groups.end(), 0);
  if (name.empty()) return groups;
  const TextColumn& column = table.Text(name, "the split");
  Vocabulary values;
  for (int row = 0; row < table.num_rows; ++row) groups[row] = values.Add(column[row]);
  return groups;
}

// Numbers sort by value. Dates sort as text, which is right only where the year comes first.
void SortLatestFirst(const Table& table, const TextColumn& times,
                     const std::vector<std::vector<int>>& rows, std::vector<int>& order) {
  std::vector<std::pair<double, std::string_view>> keys;
  for (const std::vector<int>& group : rows) {
    const std::string_view time = times[group[0]];
    const double number = Parse<double>(time).value_or(NAN);
    const bool is_date = time.size() >= 10 && Parse<int>(time.substr(0, 4)) && time[4] == '-';
    if (!std::isfinite(number) && !is_date) {
      Fail(table.At(group[0]), "the time is ", Quote(time),
           ", but needs a number, or a date such as 2024-01-31.");
    }
    keys.emplace_back(is_date ? 0 : number, time);
  }
  std::ranges::sort(order, std::greater(), [&](int group) { return keys[group]; });
}

}  // namespace

HeldOut HoldOut(const DataConfig& config, const Source& source, uint64_t seed) {
  const Table& table = source.table;
  if (source.stream) {
    return {{table, source.stream->Only(Stream::Part::kTraining, seed)},
            {table, source.stream->Only(Stream::Part::kHeldOut, seed)}};
  }
  const std::vector<int> groups = GroupsOf(config, table);
  std::vector<std::vector<int>> rows(std::ranges::max(groups) + 1);
  for (int row = 0; row < table.num_rows; ++row) rows[groups[row]].push_back(row);
  if (rows.size() < 2) {
    Fail(table.path,
         ": all its rows have to stay together, so none can be held out. Give --valid_data, or "
         "--set=valid_share=0.");
  }
  std::vector<int> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  if (config.has_split_by_time()) {
    SortLatestFirst(table, table.Text(config.split_by_time(), "the split"), rows, order);
  } else {
    Random(SubKey(seed, "split")).Shuffle(std::span(order));
  }
  std::vector<int> train, valid;
  for (const int group : order) {
    const bool wanted = static_cast<double>(valid.size()) < config.valid_share() * table.num_rows &&
                        group != order.back();
    std::vector<int>& part = wanted ? valid : train;
    part.insert(part.end(), rows[group].begin(), rows[group].end());
  }
  std::ranges::sort(train);
  std::ranges::sort(valid);
  HeldOut parts{{table.Take(train)}, {table.Take(valid)}};
  parts.train.table.notes = table.notes;
  return parts;
}

}  // namespace paddle_mini
