#pragma once

#include "data/batching/dataset.h"
#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// Scores every item for every user of a recommender. Each tower runs once for each of its rows.
class ItemScorer {
 public:
  // Some users' scores, a row each, with -infinity for the items that they exclude.
  using Visit = std::function<void(int first_user, ConstMatrixView scores)>;

  ItemScorer(const Network& network, const Weights& weights, CpuDevice& host);

  // `excluded` has a sparse row for each user. Only a `share` of the users is visited.
  void Score(const Dataset& users, const Dataset& items, const Rows& excluded, const Visit& visit,
             Share share = {});

  // The same in two steps, for a caller that keeps the items' vectors.
  void EmbedItems(const Dataset& items, Matrix& vectors) { Embed(1, items, 1, vectors); }
  void Score(const Dataset& users, ConstMatrixView items, const Rows& excluded, const Visit& visit,
             Share share = {});

 private:
  void Embed(int side, const Dataset& data, float factor, Matrix& vectors);

  CpuDevice& host_;
  const int matcher_;
  Workspace user_tower_;
  Workspace item_tower_;
  Matrix users_;
  Matrix items_;
  Matrix scores_;
  Array<int> excluded_ids_;
  Array<int> excluded_starts_;
};

}  // namespace paddle_mini
