#pragma once

#include "data/dataset.h"
#include "trainer/evaluator.h"
#include "trainer/item_scorer.h"

namespace paddle_mini {

// The cost and the evaluators of a network, added up over batches on its device.
class Meter {
 public:
  // Training runs only the evaluators that are cheap.
  Meter(const Network& network, bool training);

  // The nodes that a workspace has to compute for Add.
  const std::vector<int>& targets() const { return targets_; }

  void Add(Workspace& workspace);
  void AddRankings(ConstMatrixView scores, SparseView relevant);

  // The objective so far, on the device.
  View<const double> objective() const { return objective_.view(); }

  // All that a training pass has added up so far.
  std::vector<Array<double>*> Sums();
  // Moves all ranks' sums to the first.
  void Collect(Ranks& ranks);

  // Waits for the device, and starts again from zero. The metrics cover all ranks, and the cost is
  // the objective over `samples`.
  Metrics Finish(int64_t samples, Ranks& ranks = Ranks::Alone());

 private:
  struct Aligned {
    std::string evaluator;
    std::vector<int> nodes;
  };

  void AddUp(Ranks& ranks);
  void RequireSameRows(const Workspace& workspace) const;

  std::vector<int> targets_;
  std::vector<Aligned> aligned_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  Array<double> objective_;
};

// Batches of a size that suits testing and predicting. Queries and sequences stay whole.
Batcher BatchesForReading(const Network& network, const Dataset& data, CpuDevice& host);

// Measures a model on whole data sets, with dropout off.
class Tester {
 public:
  Tester(const Network& network, const Weights& weights, CpuDevice& host,
         Ranks& ranks = Ranks::Alone());

  const std::vector<int>& targets() const { return meter_.targets(); }
  // Takes in some data. Unless it is this rank's own, all ranks have it, and each runs a share.
  void Add(const Dataset& data, bool is_own = false);

  // The metrics of what all ranks have taken in since the last call.
  Metrics Finish();

  Metrics Run(const Dataset& data) {
    Add(data);
    return Finish();
  }

 private:
  void Rank(const Retrieval& retrieval);

  CpuDevice& host_;
  Ranks& ranks_;
  double samples_ = 0;
  double unknown_labels_ = 0;
  Meter meter_;
  Workspace workspace_;
  std::optional<ItemScorer> item_scorer_;
  Array<int> relevant_ids_;
  Array<int> relevant_starts_;
};

}  // namespace paddle_mini
