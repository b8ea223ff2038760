#pragma once

#include "data/recommender/interactions.h"
#include "math/random.h"

namespace paddle_mini {

// Completes a batch for a sampled cost. It appends the drawn items to the item tower's data layers,
// and fills the negatives' data layer with each one's correction, or kLeftOut.
class NegativeSampler {
 public:
  // `liked` has each user's known items, and `pairs` each row of the data set.
  NegativeSampler(const FittedFeed& feed, int slot, const std::vector<int>& popularity, Rows liked,
                  Pairs pairs, std::shared_ptr<const Dataset> items);

  void operator()(uint64_t key, CpuDevice& host, Batch& batch) const;

 private:
  std::span<const int> LikedBy(int user) const;
  void PrefetchAfter(std::span<const int> rows) const;
  int Draw(Random& random) const;
  int DrawOtherThan(std::span<const int> liked, int chosen, Random& random) const;
  void DrawShared(Batch& batch, uint64_t key, CpuDevice& host, MatrixView offsets) const;
  void DrawForEachRow(Batch& batch, uint64_t key, CpuDevice& host, MatrixView offsets) const;

  int slot_;
  int count_;
  bool shared_;
  Rows liked_;
  Pairs pairs_;
  std::shared_ptr<const Dataset> items_;
  std::vector<double> chance_below_;  // For each item and one more: the sum of the earlier chances.
  std::vector<float> corrections_;
};

}  // namespace paddle_mini
