#pragma once

#include "data/recommender/history_use.h"
#include "data/recommender/pairs.h"

namespace paddle_mini {

// Samples that are stretches of users' histories. Each output of the user tower gets a list of the
// data set's rows, which are the pairs that it has to predict:
//   in training, for each step   the next item;
//   in training, pooled          a random share of the stretch, which the tower does not see;
//   otherwise                    given rows, from the end of the history.
class HistorySamples final : public SampleMaker {
 public:
  // `items` has a row for each item, encoded for the data layers of the history.
  HistorySamples(HistoryUse use, std::shared_ptr<const Dataset> items,
                 std::shared_ptr<const Histories> histories)
      : use_(std::move(use)), items_(std::move(items)), histories_(std::move(histories)) {}

  // Adds samples that cover all the histories. The data set's rows are the pairs from `first_place`
  // on, and earlier pairs are only context.
  void AddForTraining(int first_place);

  // Adds a sample that predicts some rows. A `user` of -1 has no history.
  void Add(int user, std::span<const int> rows);

  const Sizes& sizes() const override { return sizes_; }
  int StepsOf(int sample) const override { return samples_[sample].steps; }
  void Fill(const Dataset& data, uint64_t key, std::span<const int> all, CpuDevice& host,
            Batch& batch) const override;

 private:
  struct Sample {
    int begin;  // Among the histories' items.
    int end;
    int steps;        // So many of those go to the tower.
    int num_rows;     // So many rows are predicted.
    int first_given;  // Where those are in `given_`, or -1 in training.
    int own_row;      // It has the user's features.
  };

  void Keep(Sample sample);
  int RowAt(int position) const { return histories_->places[position] - first_place_; }
  int OutputsOf(const Sample& sample) const { return use_.predicts_each_step ? sample.steps : 1; }
  void LayOut(const Sample& sample, uint64_t key, Batch& batch) const;

  const HistoryUse use_;
  const std::shared_ptr<const Dataset> items_;
  const std::shared_ptr<const Histories> histories_;
  int first_place_ = 0;
  std::vector<Sample> samples_;
  std::vector<int> given_;
  Sizes sizes_;
};

}  // namespace paddle_mini
