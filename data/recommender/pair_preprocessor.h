#pragma once

#include "data/recommender/towers.h"

namespace paddle_mini {

// What a recommender is measured on: each user's ranking of every item.
struct Retrieval {
  Dataset users;  // The user tower's input, a sample for each.
  std::shared_ptr<const Dataset> items;
  Rows relevant;  // A sparse row for each user.
  Rows excluded;
};

// kReviewing measures a model on rows that it was trained on. kMonitoring is testing after each
// pass, which, like validation, may take only some of the users.
enum class Purpose { kTraining, kReviewing, kValidation, kMonitoring, kTesting };

// It gives a table the side features and the histories that it lacks. For the sampled cost it also
// adds the sampler of negatives, and a Retrieval unless it is for training.
class PairPreprocessor final : public Preprocessor {
 public:
  PairPreprocessor(const DataConfig& config, const Schema& schema, const FittedFeeds& feeds,
                   const Network& network, const std::vector<int>& targets,
                   const Interactions& known, Purpose purpose);

  void Encode(Table& table, Dataset& data, const CpuDevice& host, bool may_take) const override;

 private:
  size_t NumEarlierPairs() const;
  bool KeepSomeUsers(Table& table) const;
  void PrepareToTrain(const Table& table, Dataset& data) const;
  void PrepareToMeasure(const Table& table, Dataset& data) const;
  std::optional<Catalog> WithNewItems(const Table& table, Notes& notes) const;
  Dataset EncodeTower(int side, Table table) const;
  std::shared_ptr<HistorySamples> NewSamples() const;
  std::shared_ptr<HistorySamples> SampleForEachRow(std::span<const int> known_users) const;
  void AddSampler(Rows liked, Pairs pairs, const std::shared_ptr<const Dataset>& items,
                  Dataset& data) const;

  const Interactions& known_;
  const Purpose purpose_;
  const bool allows_repeats_;  // Rankings include the items that a user has had before.
  const std::optional<int> valid_users_;
  const HistoryUse history_use_;
  // These two are null unless the targets are computed from histories.
  std::shared_ptr<const Histories> histories_;
  std::shared_ptr<const Dataset> history_items_;
  Pairs last_choices_;  // What reviewing predicts, if it needs histories.
};

}  // namespace paddle_mini
