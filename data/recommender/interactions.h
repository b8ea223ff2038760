#pragma once

#include "data/features/feeds.h"
#include "data/recommender/catalog.h"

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
  size_t num_trained;  // The pairs after this many were validation data.

  Pairs PairsOf(const Table& table) const { return {users.RowsOf(table), items.RowsOf(table)}; }

  // Notes validation pairs, so that testing leaves them out of a user's ranking too.
  void AddHeldOut(const Table& table);

  // How often each item was chosen in training.
  std::vector<int> Popularity() const;

  StoredInteractions Store() const;
};

// The config's user_data and item_data, or empty tables.
struct SideTables {
  Table users;
  Table items;

  explicit SideTables(const Config& config);
  void JoinTo(const DataConfig& config, Table& table) const;
};

// `table` has been joined with `sides`, and `feeds` fitted on it.
Interactions FitInteractions(const DataConfig& config, const Graph& graph, const FittedFeeds& feeds,
                             const Table& table, const SideTables& sides);

// Nothing if `stored` does not make sense.
std::optional<Interactions> LoadInteractions(const StoredInteractions& stored);

// What a recommender is measured on: each user's ranking of every item.
struct Retrieval {
  Dataset users;  // The user tower's input, a row for each.
  std::shared_ptr<const Dataset> items;
  Rows relevant;  // A sparse row for each user.
  Rows excluded;
};

enum class Purpose { kTraining, kValidation, kTesting };

// As Encode, with sampled negatives, and a Retrieval unless it is for training.
Dataset EncodeInteractions(const Network& network, const FittedFeeds& feeds,
                           const Interactions& known, Table table, const std::vector<int>& targets,
                           Purpose purpose);

// A tower's input for each row of `table`. Side 0 is the user's.
Dataset EncodeTower(const Network& network, const FittedFeeds& feeds, int side, Table table);

}  // namespace paddle_mini
