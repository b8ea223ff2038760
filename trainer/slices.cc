#include "trainer/slices.h"

#include <algorithm>

namespace paddle_mini {
namespace {

// Each slice reads all the dense weights and writes a gradient for them. That takes about as long
// as the arithmetic of ten rows, and only while they fit in a core's cache.
constexpr int64_t kLeastRowsInSlice = 16;
constexpr int64_t kMostDenseWeights = 1 << 20;

// From this many multiplications for each thread, a layer's own loops keep all threads busy.
constexpr int64_t kProductWorthSharing = 1 << 20;

// A guess at the rows of a table that a sample reads, weighted by how slow such reads are.
constexpr int64_t kWorkPerTableColumn = 64;

// Each slice keeps a number for every row of a table. Together those may take as much memory as the
// tables do, or as this many floats.
constexpr int64_t kFewValues = 1 << 24;

// Each slice runs the item tower on all the shared negatives.
constexpr int64_t kMostNegativeValues = 1 << 18;

bool CanSlice(const Workspace& workspace) {
  const Graph& graph = workspace.network().graph();
  for (int index = 0; index < graph.num_nodes(); ++index) {
    const Graph::Node& node = graph.node(index);
    if (!workspace.computes(index) || node.is_data()) continue;
    // Shared negatives get their gradients from the whole batch, and it is the sum that is clipped.
    if (!node.spec->independent_samples || (node.error_clipping > 0 && graph.matcher()))
      return false;
  }
  return true;
}

int CountSlices(const Workspace& workspace, const Batches& batches, int most) {
  const Network& network = workspace.network();
  int64_t dense = 0, table_values = 0, table_rows = 0, table_columns = 0;
  for (const Parameter& parameter : network.parameters()) {
    (parameter.by_rows ? table_values : dense) += parameter.size();
    if (!parameter.by_rows) continue;
    table_rows += parameter.rows;
    table_columns += parameter.cols;
  }
  if (dense > kMostDenseWeights || !CanSlice(workspace)) return 1;
  if (const std::optional<int> cost = network.graph().matcher()) {
    const auto& ports = network.node(*cost).ports;
    if (int64_t{ports[1].width} * ports[2].width > kMostNegativeValues) return 1;
  }
  const int64_t affordable = 1 + std::max(table_values, kFewValues) / (table_rows + 1);

  const auto& cpu = static_cast<const CpuDevice&>(network.device());
  const int64_t samples = batches.SamplesBefore(1);
  const int64_t rows = samples * batches.num_layer_rows() / batches.num_samples();
  const int64_t work = rows * (dense / 4 + kWorkPerTableColumn * table_columns);
  const int64_t count = std::min<int64_t>({most, RowGradient::kMostSlices, affordable,
                                           cpu.PartsFor(work), samples, rows / kLeastRowsInSlice});
  const bool idles_threads = count < most && rows * dense >= kProductWorthSharing * most;
  return idles_threads ? 1 : static_cast<int>(std::max<int64_t>(count, 1));
}

}  // namespace

Slices::Slice::Slice(Model& model)
    : meter(model.network, /*training=*/true),
      workspace(model.network, model.weights,
                {.targets = meter.targets(),
                 .gradients = Plan::Gradients::kParameters,
                 .dropout = true,
                 .statistics = &model.weights,
                 .pads = !model.network.device().is_host() && meter.has_independent_samples(),
                 .reuses_buffers = true}) {}

Slices::Slices(Model& model, const Batches& batches, int most) {
  slices_.emplace_back(model);
  const int wanted =
      most > 1 && meter().has_independent_samples() ? CountSlices(workspace(), batches, most) : 1;
  while (count() < wanted) slices_.emplace_back(model);
  for (Slice& slice : slices_) workspaces_.push_back(&slice.workspace);
}

void Slices::Run(const Batches& batches, int index, uint64_t random_key) {
  const auto& cpu = static_cast<const CpuDevice&>(workspace().network().device());
  cpu.ParallelFor(count(), INT64_MAX, [&](int begin, int end) {
    for (int own = begin; own < end; ++own) {
      auto& [meter, workspace, batch] = slices_[own];
      workspace.ClearParameterGradients();
      batches.GetSlice(index, {own, count()}, batch);
      if (batch.num_samples > 0) {
        workspace.Load(batch.feed, random_key);
        workspace.Forward();
        meter.Add(workspace);
        workspace.Backward();
      }
      workspace.CompleteParameterGradients();
    }
  });
  for (int other = 1; other < count(); ++other) meter().TakeSumsFrom(slices_[other].meter);
}

}  // namespace paddle_mini
