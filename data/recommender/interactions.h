#pragma once

#include "data/features/preprocessor.h"
#include "data/features/reading.h"
#include "data/recommender/catalog.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// Who chose what, as rows of two catalogs. -1 is a user or an item that is in neither.
struct Pairs {
  std::vector<int> users;
  std::vector<int> items;

  // A sparse row for each user, of its distinct items in order. It reads the first `count` pairs.
  Rows ByUser(int num_users, int num_items, size_t count = SIZE_MAX) const;
};

// What a recommender knows beyond its weights.
struct Interactions {
  Catalog users;
  Catalog items;
  Pairs pairs;
  size_t num_trained;                      // The pairs after this many were validation data.
  std::vector<int64_t> extra_counts = {};  // As in StoredInteractions.

  Pairs PairsOf(const Table& table) const { return {users.RowsOf(table), items.RowsOf(table)}; }

  // Notes validation pairs, so that testing leaves them out of a user's ranking too.
  void AddHeldOut(const Table& table);

  // How often each item was chosen in training.
  std::vector<int64_t> Popularity() const;

  // The items, from the most popular down.
  std::vector<int> ByPopularity() const;

  StoredInteractions Store() const;
};

// The roles of a recommender's two columns. Other models have none.
std::map<ColumnSchema::Role, std::string> RecommenderRoles(const Config& config,
                                                           const Graph& graph);

// The config's user_data and item_data, if it has those.
class SideTables {
 public:
  // With `by_value`, 3 and 3.0 are one id.
  SideTables(const Config& config, bool by_value);

  const Table& users() const { return users_; }
  const Table& items() const { return items_; }
  void JoinTo(Table& table) const;

 private:
  DataConfig config_;
  bool by_value_;
  Table users_;
  Table items_;
};

// Nothing unless it is a recommender. `table` has been joined with `sides`, and `feeds` fitted on
// it.
std::optional<Interactions> FitInteractions(const Graph& graph, const Reading& reading,
                                            const FittedFeeds& feeds, const Table& table,
                                            const SideTables& sides);

// Nothing if `stored` does not make sense.
std::optional<Interactions> LoadInteractions(const StoredInteractions& stored);

}  // namespace paddle_mini
