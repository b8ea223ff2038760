#pragma once

#include "data/features/preprocessor.h"

namespace paddle_mini {

// How a recommender's user tower reads the items that a user has chosen. It is false if it does
// not.
struct HistoryUse {
  std::vector<int> nodes;        // The data layers that get them.
  std::vector<bool> is_of_user;  // For each data layer: whether it is in the user tower.
  bool predicts_each_step =
      false;  // The tower has an output for each item, and does not pool them.
  bool keeps_repeats = false;
  int length = 0;
  double target_share = 0;
  int histories_per_pass = 0;

  HistoryUse(const DataConfig& config, const FittedFeeds& feeds, const Network& network);

  explicit operator bool() const { return !nodes.empty(); }

  // How many times a pass takes each history, if there are so many.
  int CopiesOf(int histories) const;
};

// Fails if the user tower could see the item that it is to predict, or mixes users' rows with
// items'.
void CheckHistoryTower(const HistoryUse& use, const Network& network);

}  // namespace paddle_mini
