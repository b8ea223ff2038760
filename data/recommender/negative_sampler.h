#pragma once

#include <unordered_map>

#include "data/recommender/interactions.h"
#include "math/random.h"

namespace paddle_mini {

// Completes a batch for a sampled cost. It appends the drawn items to the item tower's data layers,
// and fills the negatives' data layer with each one's correction, or kLeftOut.
class NegativeSampler {
 public:
  // `liked` has each user's known items, and `pairs` each row of the data set. If the batches
  // `have_lists`, they come from a SampleMaker, and a user has a list of rows.
  NegativeSampler(const FittedFeed& feed, int slot, const std::vector<int64_t>& popularity,
                  Rows liked, Pairs pairs, std::shared_ptr<const Dataset> items, bool have_lists);

  void operator()(uint64_t key, CpuDevice& host, Batch& batch) const;

 private:
  std::span<const int> LikedBy(int user) const { return IdsInRow(liked_, user); }
  std::span<const int> RowsOf(const Batch& batch, int output) const;
  void PrefetchAfter(std::span<const int> rows) const;
  int ItemAt(double point) const;
  int Draw(Random& random) const { return ItemAt(random.Uniform() * chance_below_.back()); }
  int DrawUnliked(int user, Random& random) const;
  int DrawOtherThan(int user, int chosen, Random& random) const;
  void LeaveOutLiked(int user, const Batch::Room& room, float* offsets) const;
  void DrawShared(Batch& batch, uint64_t key, CpuDevice& host, MatrixView offsets) const;
  void DrawForEachRow(Batch& batch, uint64_t key, CpuDevice& host, MatrixView offsets) const;

  int slot_;
  int count_;
  bool shared_;
  bool have_lists_;
  Rows liked_;
  Pairs pairs_;
  std::shared_ptr<const Dataset> items_;
  // Cumulative sampling probabilities, for each item and one more.
  std::vector<double> chance_below_;
  std::vector<float> corrections_;
  // For a user whose items hold much of the probability: the same sums over those items alone.
  std::unordered_map<int, std::vector<double>> liked_chance_below_;
};

}  // namespace paddle_mini
