#pragma once

#include <map>

#include "data/features/encoder.h"
#include "paddle_mini/graph/network.h"
#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {

// The one way from a table to a network's input: for training, testing and every kind of
// prediction. Threads may share it.
class Preprocessor {
 public:
  // It feeds only the data layers that `targets` are computed from, and borrows the first three. It
  // skips a recommender's histories, unless the rows that it gets `are_items`.
  Preprocessor(const Schema& schema, const FittedFeeds& feeds, const Network& network,
               const std::vector<int>& targets, bool are_items = false);
  Preprocessor(const Preprocessor&) = delete;
  virtual ~Preprocessor() = default;

  // Replaces the rows of `data`, in the memory that it has, and adds to its notes and surprises.
  // With `may_take`, a large column may be emptied once it is read.
  virtual void Encode(Table& table, Dataset& data, const CpuDevice& host, bool may_take) const;

  Dataset Encode(Table table, const CpuDevice& host = CallerOnly()) const;

  // The columns that it reads, each once.
  const std::vector<std::string>& columns() const { return columns_; }

  // Whether what it computes for a row depends on the other rows of that row's query or sentence.
  bool reads_groups() const { return reads_groups_; }

 protected:
  const Schema& schema_;
  const FittedFeeds& feeds_;
  const Network& network_;
  const std::vector<bool> needed_;  // For each node.
  std::vector<std::string> columns_;

 private:
  struct Step {
    int slot;
    const EncoderSpec& encoder;
    FeedIndex index;
    bool is_only_reader;  // Of its first column.
  };

  void AddAbsentColumns(Table& table, Dataset& data) const;

  std::vector<RowLayout> layouts_;
  std::vector<Step> steps_;
  bool reads_groups_;
};

std::map<std::string, Shape> ShapesOf(const FittedFeeds& feeds);

// Whether the layer gets a row for each item that a recommender's user has chosen.
inline bool IsHistory(const FittedFeed& feed) { return feed.settings().history(); }

// Whether the feed is of targets that are scaled for training.
bool ScalesTargets(const FittedFeed& feed);
// For such a feed: a value as the network has it, in the data's own units.
float UnscaledTarget(const FittedFeed& feed, float value);

// Whether it changes numbers by what was found in the training data.
bool HasFittedScaling(const FittedFeed& feed);

}  // namespace paddle_mini
