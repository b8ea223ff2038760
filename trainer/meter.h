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
  // Waits for the device, and starts again from zero. The cost is the objective over `samples`.
  Metrics Finish(int64_t samples);

 private:
  struct Aligned {
    std::string evaluator;
    std::vector<int> nodes;
  };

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
  Tester(const Network& network, const Weights& weights, CpuDevice& host);

  const std::vector<int>& targets() const { return meter_.targets(); }
  Metrics Run(const Dataset& data);

 private:
  void Rank(const Retrieval& retrieval);

  CpuDevice& host_;
  Meter meter_;
  Workspace workspace_;
  std::optional<ItemScorer> item_scorer_;
  Array<int> relevant_ids_;
  Array<int> relevant_starts_;
};

}  // namespace paddle_mini
