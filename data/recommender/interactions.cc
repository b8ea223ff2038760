#include "data/recommender/interactions.h"

#include <algorithm>

#include "data/recommender/negative_sampler.h"

namespace paddle_mini {
namespace {

// The id's column, and then the others that a tower reads.
std::vector<std::string> ColumnsOfTower(const Graph& graph, const FittedFeeds& feeds, int side,
                                        const std::string& id_column) {
  std::vector<std::string> columns = {id_column};
  const std::vector<bool> own = graph.Tower(side), other = graph.Tower(1 - side);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const int node = graph.data_nodes()[i];
    if (own[node] && other[node])
      Fail(graph.Blame(node),
           "it feeds both the user and the item. Give each a data layer of its own.");
    for (const std::string& column : feeds[i].column()) {
      if (own[node] && std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  return columns;
}

Catalog FitCatalog(const std::string& noun, const std::vector<std::string>& columns,
                   const Table& table, const Table& side) {
  Catalog catalog(noun, columns);
  catalog.AddFrom(table);
  if (side.num_rows > 0) catalog.AddFrom(side);
  return catalog;
}

void JoinSide(const std::string& noun, const std::string& id_column, const Table& side,
              Table& table) {
  if (side.num_rows == 0) return;
  std::vector<std::string> columns = side.names;
  std::swap(columns[0], columns[side.Find(id_column, noun + "_data")]);
  Catalog catalog(noun, columns);
  catalog.AddFrom(side);
  if (catalog.size() < side.num_rows)
    Fail(side.path, ": some ", noun, " has more than one row. Keep one for each.");
  catalog.JoinTo(table);
  table.notes.Merge(side.notes);
}

std::shared_ptr<Retrieval> RetrievalOf(const Network& network, const FittedFeeds& feeds,
                                       const Interactions& known, const Pairs& pairs,
                                       const Rows& excluded) {
  const Rows relevant = pairs.ByUser(known.users.size(), known.items.size());
  std::vector<int> users;
  for (int user = 0; user < relevant.count; ++user) {
    if (relevant.row_starts[user] < relevant.row_starts[user + 1]) users.push_back(user);
  }
  const Rows none{.form = Form::kSparse, .width = relevant.width};
  auto retrieval = std::make_shared<Retrieval>(Retrieval{
      EncodeTower(network, feeds, 0, known.users.table().Take(users)), nullptr, none, none});
  AppendRows(relevant, users, retrieval->relevant);
  AppendRows(excluded, users, retrieval->excluded);
  return retrieval;
}

}  // namespace

Rows Pairs::ByUser(int num_users, int num_items, size_t count) const {
  std::vector<std::vector<int>> chosen(num_users);
  for (size_t i = 0; i < std::min(count, users.size()); ++i) {
    if (users[i] >= 0 && items[i] >= 0) chosen[users[i]].push_back(items[i]);
  }
  Rows rows{.form = Form::kSparse, .width = num_items, .count = num_users, .row_starts = {0}};
  for (std::vector<int>& own : chosen) {
    std::ranges::sort(own);
    std::ranges::unique_copy(own, std::back_inserter(rows.ids));
    rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
  return rows;
}

void Interactions::AddHeldOut(const Table& table) {
  const Pairs more = PairsOf(table);
  pairs.users.insert(pairs.users.end(), more.users.begin(), more.users.end());
  pairs.items.insert(pairs.items.end(), more.items.begin(), more.items.end());
}

std::vector<int> Interactions::Popularity() const {
  std::vector<int> counts(items.size());
  for (size_t i = 0; i < num_trained; ++i) ++counts[pairs.items[i]];
  return counts;
}

StoredInteractions Interactions::Store() const {
  StoredInteractions stored;
  *stored.mutable_users() = users.Store();
  *stored.mutable_items() = items.Store();
  stored.mutable_user()->Add(pairs.users.begin(), pairs.users.end());
  stored.mutable_item()->Add(pairs.items.begin(), pairs.items.end());
  stored.set_num_trained(static_cast<int>(num_trained));
  return stored;
}

std::optional<Interactions> LoadInteractions(const StoredInteractions& stored) {
  if (!Catalog::IsSound(stored.users()) || !Catalog::IsSound(stored.items()) ||
      stored.user_size() != stored.item_size() || stored.num_trained() < 1 ||
      stored.num_trained() > stored.user_size()) {
    return std::nullopt;
  }
  for (int i = 0; i < stored.user_size(); ++i) {
    const int lowest = i < stored.num_trained() ? 0 : -1;
    if (std::min(stored.user(i), stored.item(i)) < lowest ||
        stored.user(i) >= stored.users(0).cell_size() ||
        stored.item(i) >= stored.items(0).cell_size())
      return std::nullopt;
  }
  return Interactions{
      Catalog("user", stored.users()),
      Catalog("item", stored.items()),
      {{stored.user().begin(), stored.user().end()}, {stored.item().begin(), stored.item().end()}},
      static_cast<size_t>(stored.num_trained())};
}

SideTables::SideTables(const Config& config) {
  const DataConfig& data = config.proto.data_config();
  if (!data.user_data().empty())
    users = ReadTable(config, data.user_data(), /*like_training_data=*/false);
  if (!data.item_data().empty())
    items = ReadTable(config, data.item_data(), /*like_training_data=*/false);
}

void SideTables::JoinTo(const DataConfig& config, Table& table) const {
  JoinSide("user", config.user_column(), users, table);
  JoinSide("item", config.item_column(), items, table);
}

Interactions FitInteractions(const DataConfig& config, const Graph& graph, const FittedFeeds& feeds,
                             const Table& table, const SideTables& sides) {
  const auto columns = [&](int side, const std::string& id_column) {
    return ColumnsOfTower(graph, feeds, side, table.names[table.Find(id_column, "a recommender")]);
  };
  Interactions known{FitCatalog("user", columns(0, config.user_column()), table, sides.users),
                     FitCatalog("item", columns(1, config.item_column()), table, sides.items),
                     {},
                     static_cast<size_t>(table.num_rows)};
  known.pairs = known.PairsOf(table);
  return known;
}

Dataset EncodeTower(const Network& network, const FittedFeeds& feeds, int side, Table table) {
  const Graph& graph = network.graph();
  return Encode(network, feeds, std::move(table), {graph.node(*graph.matcher()).inputs[side].node});
}

Dataset EncodeInteractions(const Network& network, const FittedFeeds& feeds,
                           const Interactions& known, Table table, const std::vector<int>& targets,
                           Purpose purpose) {
  Pairs pairs = known.PairsOf(table);
  Dataset data = Encode(network, feeds, std::move(table), targets);
  for (int row = 0; row < data.num_rows; ++row)
    data.num_unknown_labels += pairs.users[row] < 0 || pairs.items[row] < 0 ? 1 : 0;

  Rows liked = known.pairs.ByUser(known.users.size(), known.items.size(),
                                  purpose == Purpose::kTesting ? SIZE_MAX : known.num_trained);
  const auto items =
      std::make_shared<const Dataset>(EncodeTower(network, feeds, 1, known.items.table()));
  if (purpose != Purpose::kTraining) {
    const std::shared_ptr<Retrieval> retrieval = RetrievalOf(network, feeds, known, pairs, liked);
    retrieval->items = items;
    data.retrieval = retrieval;
  }
  const int slot =
      network.node(network.graph().node(*network.graph().matcher()).inputs[2].node).slot;
  data.add_negatives = NegativeSampler(feeds[slot], slot, known.Popularity(), std::move(liked),
                                       std::move(pairs), items);
  return data;
}

}  // namespace paddle_mini
