#include "trainer/eval/tester.h"

#include <algorithm>
#include <utility>

#include "model/tower_vectors.h"
#include "paddle_mini/base/progress.h"
#include "trainer/eval/rankings.h"

namespace paddle_mini {

namespace {

// Where the other samples are the negatives, the cost follows the size of the batch.
int BatchSizeForTesting(const Network& network, const Dataset& data) {
  constexpr int kComparedSamples = 32;
  const Graph& graph = network.graph();
  const auto compares = [&](int node) { return graph.ComparesSamples(node); };
  return std::ranges::any_of(graph.objective_nodes(), compares)
             ? kComparedSamples
             : BatchSizeForReading(network, data);
}

// The total weight of the samples that are in the cost. A query's weight is its rows' mean.
double ScoredWeight(const Network& network, const Dataset& data) {
  const bool by_query = network.graph().takes_sequences() && !data.queries.empty();
  const std::optional<int> layer = network.graph().row_weights();
  const Dataset::Part* weights = nullptr;
  if (layer) {
    const auto& part = data.parts[network.node(*layer).slot];
    if (!part || std::ssize(part->rows.values) != data.num_rows)
      Fail(network.graph().Blame(*layer),
           "it is the row_weights_layer, so it has to weight a cost, with one number per row.");
    weights = &*part;
  }
  const auto weight_of = [&](int row) { return weights ? weights->rows.values[row] : 1; };
  std::vector<int> sizes(by_query ? std::ranges::max(data.queries) + 1 : 0);
  for (int row = 0; by_query && row < data.num_rows; ++row) ++sizes[data.queries[row]];
  double total = 0;
  for (int row = 0; row < data.num_rows; ++row)
    total += 1.0 * weight_of(row) / (by_query ? sizes[data.queries[row]] : 1);
  if (!layer) total = std::round(total);
  for (const int row : data.unscored_rows) total -= weight_of(row);
  return total;
}

}  // namespace

Tester::Tester(const Network& network, const Weights& weights, CpuDevice& host, Ranks& ranks,
               std::span<const std::string> metrics)
    : weights_(weights),
      host_(host),
      ranks_(ranks),
      meter_(network, ChooseEvaluators(network.graph(), metrics), /*training=*/false),
      workspace_(network, weights, {.targets = meter_.targets(), .reuses_buffers = true}) {}

void Tester::Add(const Dataset& data, bool is_own) {
  const Share share = is_own ? Share() : ranks_.all;
  for (size_t i = 0; share.index == 0 && i < left_out_.size(); ++i)
    left_out_[i] += static_cast<double>(data.left_out[i]);
  if (data.num_rows == 0) return;
  Batcher batches(data, /*whole_queries=*/true, BatchSizeForTesting(workspace_.network(), data),
                  host_);
  for (int i = share.index; i < batches.num_batches() && batches.num_samples() > 0;
       i += share.count) {
    data.retrieval ? Phase::Poll()
                   : Phase::Report(i, batches.num_batches());  // Ranking takes longer.
    workspace_.Load(batches.Get(i).feed);
    workspace_.Forward();
    meter_.Add(workspace_);
  }
  if (const Retrieval* retrieval = data.retrieval.get()) {
    const Network& network = workspace_.network();
    JudgeRankings(TowerVectors(network, weights_, 0, retrieval->users, host_),
                  TowerVectors(network, weights_, 1, *retrieval->items, host_), *retrieval, meter_,
                  ranks_.all);
  }
  if (share.index > 0) return;
  samples_ += ScoredWeight(workspace_.network(), data);
  unknown_labels_ += data.num_unknown_labels;
}

Metrics Tester::Finish() {
  const double samples = ranks_.Sum(std::exchange(samples_, 0));
  Metrics metrics = meter_.Finish(samples, ranks_);
  if (const double unknown = ranks_.Sum(std::exchange(unknown_labels_, 0)); unknown > 0)
    metrics.push_back({"unknown_labels", unknown, Metric::Better::kNeither});
  ranks_.Sum(left_out_);
  for (size_t i = 0; i < left_out_.size(); ++i) {
    if (left_out_[i] > 0)
      metrics.push_back(
          {LeftOut::kNames[i], std::exchange(left_out_[i], 0), Metric::Better::kNeither});
  }
  return metrics;
}

}  // namespace paddle_mini
