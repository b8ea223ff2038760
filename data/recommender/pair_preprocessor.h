#pragma once

#include "data/recommender/towers.h"

namespace paddle_mini {

// What a recommender is measured on: each user's ranking of every item.
struct Retrieval {
  Dataset users;  // The user tower's input, a row for each.
  std::shared_ptr<const Dataset> items;
  Rows relevant;  // A sparse row for each user.
  Rows excluded;
};

// kReviewing measures a model on rows that it was trained on.
enum class Purpose { kTraining, kReviewing, kValidation, kTesting };

// It gives a table the side features that it lacks. For the sampled cost it also adds the sampler
// of negatives, and a Retrieval unless it is for training.
class PairPreprocessor final : public Preprocessor {
 public:
  // With `allows_repeats`, rankings include the items that a user has had before.
  PairPreprocessor(const Schema& schema, const FittedFeeds& feeds, const Network& network,
                   const std::vector<int>& targets, const Interactions& known, Purpose purpose,
                   bool allows_repeats)
      : Preprocessor(schema, feeds, network, targets),
        known_(known),
        purpose_(purpose),
        allows_repeats_(allows_repeats || purpose == Purpose::kReviewing) {}

  void Encode(Table& table, Dataset& data, const CpuDevice& host, bool may_take) const override;

 private:
  void PrepareToMeasure(const Table& table, Dataset& data) const;
  std::optional<Catalog> WithNewItems(const Table& table, Notes& notes) const;
  Dataset EncodeTower(int side, Table table) const;
  void AddSampler(Rows liked, Pairs pairs, const std::shared_ptr<const Dataset>& items,
                  Dataset& data) const;

  const Interactions& known_;
  Purpose purpose_;
  bool allows_repeats_;
};

}  // namespace paddle_mini
