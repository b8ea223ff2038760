#pragma once

#include "data/features/preprocessor.h"
#include "data/features/reading.h"
#include "data/recommender/catalog.h"
#include "data/recommender/pairs.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {

// What a recommender knows beyond its weights.
struct Interactions {
  Catalog users;
  Catalog items;
  Pairs pairs;
  size_t num_trained;                      // The pairs after this many were validation data.
  std::vector<int64_t> extra_counts = {};  // As in StoredInteractions.

  Pairs PairsOf(const Table& table) const { return {users.RowsOf(table), items.RowsOf(table)}; }

  // Notes validation pairs, so that testing leaves them out of a user's ranking too.
  void AddHeldOut(const Table& table, const Schema& schema);

  // How often each item was chosen in training.
  std::vector<int64_t> Popularity() const;

  // The items, from the most popular down.
  std::vector<int> ByPopularity() const;

  StoredInteractions Store() const;
};

// The roles of a recommender's two columns. Other models have none.
std::map<ColumnSchema::Role, std::string> RecommenderRoles(const Config& config,
                                                           const Graph& graph);

// Where the table lacks the columns `user`, `item` or `time`, has the config name those that
// plainly stand for them, such as userId, movieId and timestamp.
void FindUsualColumns(const Table& table, DataConfig& config);

// Each row's time, if the model orders histories by a column that the table has.
std::vector<double> TimesIfAny(const Table& table, const Schema& schema);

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
