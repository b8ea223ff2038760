#pragma once

#include "data/recommender/history_samples.h"
#include "data/recommender/interactions.h"

// What a recommender's two towers read, and whom they can score. Side 0 is the user's.
namespace paddle_mini {

Preprocessor TowerPreprocessor(const Schema& schema, const FittedFeeds& feeds,
                               const Network& network, int side);

// Each item, encoded for the data layers that read histories.
std::shared_ptr<const Dataset> EncodeForHistories(const Schema& schema, const FittedFeeds& feeds,
                                                  const Network& network, const HistoryUse& use,
                                                  const Catalog& items);

// How a tower reads the column of its ids.
struct IdUse {
  bool looks_up = false;  // It has weights for each id that training saw.
  bool reads = false;     // It makes sense of an id that it never saw, as it does of text.

  IdUse(const FittedFeeds& feeds, const Graph& graph, int side, const Catalog& known);

  // Whether it has any usable feature for this row of a catalog, given that the id is new.
  bool CanScoreNew(const Catalog& catalog, int row) const;
};

// The distinct users of a table, each as its first row has it. Testing and recommending both rank
// for these, and so they agree.
struct Audience {
  Catalog users;
  std::vector<int> known_rows;   // In the model's catalog, or -1.
  std::vector<bool> is_unknown;  // Users that the model knows nothing about.

  // The table has been joined with the known users' side features.
  Audience(const Table& table, const Catalog& known, IdUse use, bool skips_empty_ids);

  // For a tower that reads histories: a user who has one is known, and one who has none is known
  // only by side features.
  void KnowByHistory(int user, bool has_history, const HistoryUse& use);

 private:
  IdUse id_use_;
};

}  // namespace paddle_mini
