#include "trainer/eval/tester.h"

#include <algorithm>
#include <utility>

#include "data/recommender/interactions.h"

namespace paddle_mini {

Tester::Tester(const Network& network, const Weights& weights, CpuDevice& host, Ranks& ranks)
    : host_(host),
      ranks_(ranks),
      meter_(network, /*training=*/false),
      workspace_(network, weights, {.targets = meter_.targets()}),
      relevant_ids_(network.device()),
      relevant_starts_(network.device()) {
  if (network.graph().matcher()) item_scorer_.emplace(network, weights, host);
}

void Tester::Rank(const Retrieval& retrieval) {
  relevant_ids_.Upload(retrieval.relevant.ids);
  relevant_starts_.Upload(retrieval.relevant.row_starts);
  item_scorer_->Score(
      retrieval.users, *retrieval.items, retrieval.excluded,
      [&](int first, ConstMatrixView scores) {
        meter_.AddRankings(scores, {.rows = scores.rows,
                                    .ids = relevant_ids_.data(),
                                    .row_starts = relevant_starts_.data() + first});
      },
      ranks_.all);
}

void Tester::Add(const Dataset& data, bool is_own) {
  const Share share = is_own ? Share() : ranks_.all;
  Batcher batches(data, /*whole_queries=*/true, BatchSizeForReading(workspace_.network(), data),
                  host_);
  for (int i = share.index; i < batches.num_batches(); i += share.count) {
    workspace_.Load(batches.Get(i).feed);
    workspace_.Forward();
    meter_.Add(workspace_);
  }
  if (data.retrieval) Rank(*data.retrieval);
  if (share.index > 0) return;
  const bool by_query = workspace_.network().graph().takes_sequences();
  samples_ += static_cast<double>((by_query ? batches.num_samples() : data.num_rows) -
                                  (data.labels_steps ? 0 : data.num_unknown_labels));
  unknown_labels_ += data.num_unknown_labels;
}

Metrics Tester::Finish() {
  const double samples = ranks_.Sum(std::exchange(samples_, 0));
  Metrics metrics = meter_.Finish(static_cast<int64_t>(samples), ranks_);
  if (const double unknown = ranks_.Sum(std::exchange(unknown_labels_, 0)); unknown > 0)
    metrics.push_back({"unknown_labels", unknown, Metric::Better::kNeither});
  return metrics;
}

}  // namespace paddle_mini
