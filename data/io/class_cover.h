#pragma once

#include "data/io/split.h"

// Keeps a split from taking every row of a class out of the training data.
namespace paddle_mini {

// For rows in memory. `groups` has each row's.
class ClassCover {
 public:
  ClassCover(const Table& table, const Schema& schema, std::span<const ClassColumn> columns,
             std::span<const int> groups);

  // Reorders shuffled groups so that any first part of them has each class in its usual share. A
  // group goes by one of its classes.
  void Stratify(uint64_t seed, std::span<int> order) const;
  // Takes the group out of training, and returns true, unless it has the last rows of some class.
  bool Spare(int group);

 private:
  std::vector<int> classes_;    // Those of each group's rows, group by group.
  std::vector<size_t> starts_;  // Where each group starts in those, and then their end.
  std::vector<int> left_;       // For each class, its rows that are still for training.
};

// For a stream: a group for each class that the seed's draws would hold out whole.
std::unordered_set<uint64_t> GroupsToKeep(const Stream& stream, const Schema& schema,
                                          std::span<const ClassColumn> columns, uint64_t seed);

}  // namespace paddle_mini
