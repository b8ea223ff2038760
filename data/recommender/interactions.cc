#include "data/recommender/interactions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/io/data_files.h"
#include "data/io/split.h"

namespace paddle_mini {
namespace {

// The id's column, and then the others that describe a user (side 0) or an item.
std::vector<std::string> ColumnsOfTower(const Graph& graph, const FittedFeeds& feeds, int side,
                                        const std::string& id_column) {
  std::vector<std::string> columns = {id_column};
  const std::vector<bool> own = graph.Tower(side), other = graph.Tower(1 - side);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const int node = graph.data_nodes()[i];
    if (own[node] && other[node])
      Fail(graph.Blame(node),
           "it is an input to both the user tower and the item tower. Give each a data layer of "
           "its own.");
    if (EncoderOf(feeds[i]).makes_sequences)
      Fail(graph.Blame(node),
           "a recommender's features cannot be sequences. Use the encoder \"text\".");
    const bool describes = IsHistory(feeds[i]) ? side == 1 : own[node];
    for (const std::string& column : feeds[i].column()) {
      if (describes && std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  return columns;
}

void JoinSide(const std::string& noun, const std::string& id_column, const Table& side,
              bool by_value, Table& table) {
  if (side.num_rows == 0) return;
  std::vector<std::string> columns = side.names;
  std::swap(columns[0], columns[side.Find(id_column, noun + "_data")]);
  Catalog catalog(noun, columns, by_value);
  catalog.AddFrom(side);
  if (catalog.size() < side.num_rows)
    Fail(side.path, ": some ", noun, " has more than one row. Keep one for each.");
  const std::vector<int> rows = catalog.RowsOf(table);
  const int64_t unmatched = std::ranges::count(rows, -1);
  table.notes.AddCount(
      table.path + ": in ", unmatched, "row",
      Cat(" the ", noun, " is not in ", side.path, ", so its side features are treated as missing.",
          unmatched == table.num_rows
              ? " That is every row. Check that both files write their ids the same way."
              : ""));
  catalog.JoinTo(table);
  table.notes.Merge(side.notes);
}

}  // namespace

void Interactions::AddHeldOut(const Table& table, const Schema& schema) {
  Pairs more = PairsOf(table);
  if (!pairs.times.empty()) more.times = TimesIfAny(table, schema);
  pairs.Append(more);
}

std::vector<int64_t> Interactions::Popularity() const {
  std::vector<int64_t> counts = extra_counts;
  counts.resize(items.size());
  for (size_t i = 0; i < num_trained; ++i) ++counts[pairs.items[i]];
  return counts;
}

std::vector<int> Interactions::ByPopularity() const {
  const std::vector<int64_t> counts = Popularity();
  std::vector<int> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int item) { return counts[item]; });
  return order;
}

StoredInteractions Interactions::Store() const {
  StoredInteractions stored;
  *stored.mutable_users() = users.Store();
  *stored.mutable_items() = items.Store();
  stored.mutable_user()->Add(pairs.users.begin(), pairs.users.end());
  stored.mutable_item()->Add(pairs.items.begin(), pairs.items.end());
  stored.mutable_time()->Add(pairs.times.begin(), pairs.times.end());
  stored.set_num_trained(static_cast<int>(num_trained));
  stored.mutable_extra_counts()->Add(extra_counts.begin(), extra_counts.end());
  return stored;
}

std::optional<Interactions> LoadInteractions(const StoredInteractions& stored) {
  if (!Catalog::IsSound(stored.users()) || !Catalog::IsSound(stored.items()) ||
      stored.user_size() != stored.item_size() || stored.num_trained() < 1 ||
      stored.num_trained() > stored.user_size() ||
      (!stored.time().empty() && stored.time_size() != stored.user_size()) ||
      std::ranges::any_of(stored.time(), [](double time) { return std::isnan(time); }) ||
      std::ranges::any_of(stored.extra_counts(),
                          [](int64_t count) { return count < 0 || count > kMostClassCount; })) {
    return std::nullopt;
  }
  for (int i = 0; i < stored.user_size(); ++i) {
    const int lowest = i < stored.num_trained() ? 0 : -1;
    if (std::min(stored.user(i), stored.item(i)) < lowest ||
        stored.user(i) >= stored.users(0).cell_size() ||
        stored.item(i) >= stored.items(0).cell_size())
      return std::nullopt;
  }
  return Interactions{Catalog("user", stored.users()),
                      Catalog("item", stored.items()),
                      {{stored.user().begin(), stored.user().end()},
                       {stored.item().begin(), stored.item().end()},
                       {stored.time().begin(), stored.time().end()}},
                      static_cast<size_t>(stored.num_trained()),
                      {stored.extra_counts().begin(), stored.extra_counts().end()}};
}

std::map<ColumnSchema::Role, std::string> RecommenderRoles(const Config& config,
                                                           const Graph& graph) {
  if (!graph.matcher()) return {};
  const DataConfig& data = config.proto.data_config();
  return {{ColumnSchema::USER, data.user_column()}, {ColumnSchema::ITEM, data.item_column()}};
}

void FindUsualColumns(const Table& table, DataConfig& config) {
  const auto find = [&](const std::string& given, const std::string& usual,
                        std::initializer_list<std::string_view> others) {
    if (given != usual || (!usual.empty() && table.IndexOf(usual))) return given;
    for (const std::string_view other : others) {
      for (const std::string& name : table.names) {
        std::string letters = name;
        std::erase_if(letters, [](char mark) { return mark == '_' || mark == '-' || mark == ' '; });
        if (SameName(letters, other)) return name;
      }
    }
    return given;
  };
  // valid_per_user holds out the latest rows, so it looks for times even if no column is named.
  const bool seeks_times =
      config.valid_per_user() != 0 && !config.has_time_column() && !config.has_split_by_time();
  const std::string user = find(config.user_column(), "user", {"userid", "customerid"}),
                    item = find(config.item_column(), "item", {"itemid", "movieid", "productid"}),
                    time = seeks_times ? find("", "", {"time", "timestamp"})
                                       : find(config.time_column(), "time", {"timestamp"});
  if (user != config.user_column()) config.set_user_column(user);
  if (item != config.item_column()) config.set_item_column(item);
  if (time != config.time_column()) config.set_time_column(time);
}

std::vector<double> TimesIfAny(const Table& table, const Schema& schema) {
  const std::string& column = schema.ColumnOf(ColumnSchema::ORDER);
  if (column.empty() || !table.IndexOf(column)) return {};
  return ReadTimes(table, schema, column);
}

SideTables::SideTables(const Config& config, bool by_value)
    : config_(config.proto.data_config()), by_value_(by_value) {
  if (!config_.user_data().empty())
    users_ = ReadTable(config, config_.user_data(), /*like_training_data=*/false);
  if (!config_.item_data().empty())
    items_ = ReadTable(config, config_.item_data(), /*like_training_data=*/false);
}

void SideTables::JoinTo(Table& table) const {
  JoinSide("user", config_.user_column(), users_, by_value_, table);
  JoinSide("item", config_.item_column(), items_, by_value_, table);
}

std::optional<Interactions> FitInteractions(const Graph& graph, const Reading& reading,
                                            const FittedFeeds& feeds, const Table& table,
                                            const SideTables& sides) {
  if (!graph.matcher()) return std::nullopt;
  const Schema& schema = reading.schema;
  const auto fit = [&](int side, const std::string& noun, ColumnSchema::Role role,
                       const Table& more) {
    const std::string& id = schema.ColumnOf(role);
    Catalog catalog(noun, ColumnsOfTower(graph, feeds, side, id), schema[id].by_value());
    catalog.AddFrom(table);
    if (more.num_rows > 0) catalog.AddFrom(more);
    return catalog;
  };
  Interactions known{fit(0, "user", ColumnSchema::USER, sides.users()),
                     fit(1, "item", ColumnSchema::ITEM, sides.items()),
                     {},
                     static_cast<size_t>(table.num_rows)};
  known.pairs = known.PairsOf(table);
  if (std::ranges::any_of(feeds, IsHistory)) known.pairs.times = TimesIfAny(table, schema);
  const std::vector<double> weights = ReadWeights(table, schema[reading.weight_column]);
  known.extra_counts.resize(weights.empty() ? 0 : known.items.size());
  for (size_t row = 0; row < weights.size(); ++row) {
    int64_t& count = known.extra_counts[known.pairs.items[row]];
    count = std::min(count + RepeatsOf(weights[row]) - 1, kMostClassCount);
  }
  return known;
}

}  // namespace paddle_mini
