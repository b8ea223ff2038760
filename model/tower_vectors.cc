#include "model/tower_vectors.h"

#include "math/dense.h"
#include "math/sparse.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

Matrix TowerVectors(const Network& network, const Weights& weights, int side, const Dataset& data,
                    CpuDevice& host) {
  constexpr int kRows = 1024;
  const int cost = *network.graph().matcher(), node = network.graph().node(cost).inputs[side].node;
  const float factor = side == 0 ? network.As<Matcher>(cost)->scale() : 1;
  Matrix vectors(network.device(), data.num_rows, network.node(node).shape.width);
  if (data.num_rows == 0) return vectors;
  Workspace tower(network, weights, {.targets = {node}, .reuses_buffers = true});
  LastSteps last(network.device());
  Batcher batches(data, /*whole_queries=*/false,
                  data.samples ? BatchSizeForReading(network, data) : kRows, host);
  for (int i = 0; i < batches.num_batches(); ++i) {
    Phase::Report(i, batches.num_batches());
    tower.Load(batches.Get(i).feed);
    tower.Forward();
    const Argument& output = tower.output(node);
    const ConstMatrixView part = output.sequences ? last.Of(output) : output.value;
    const auto first = static_cast<int>(batches.SamplesBefore(i));
    PutScaled(vectors.device(), factor, part, {vectors.view().Rows(first, part.rows), false});
  }
  return vectors;
}

ConstMatrixView LastSteps::Of(const Argument& steps) {
  const int count = steps.sequences.count;
  const std::span<const int> starts = steps.host_starts;
  host_places_.clear();
  for (int i = 0; i < count; ++i)
    host_places_.push_back(starts[i] < starts[i + 1] ? starts[i + 1] - 1 : -1);
  PutProduct(picked_.device(), {count, steps.rows, count, places_.Upload(host_places_).data},
             steps.value, {picked_.Resize(count, steps.value.cols), false});
  return picked_.view();
}

}  // namespace paddle_mini
