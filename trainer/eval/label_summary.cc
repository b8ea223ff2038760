#include "trainer/eval/label_summary.h"

#include "math/random.h"

namespace paddle_mini {
namespace {

// The product of the data that weighs the first cost of these labels.
std::vector<double> WeightsOfLabel(const Network& network, const Dataset& data,
                                   const DataSlot& label, int rows) {
  const Graph& graph = network.graph();
  std::vector<double> weights(rows, 1);
  const auto cost = std::ranges::find_if(graph.objective_nodes(), [&](int node) -> bool {
    return graph.Upstream({node})[label.node];
  });
  if (cost == graph.objective_nodes().end() || !graph.node(*cost).weighted) return weights;
  const std::vector<bool> factors = graph.Upstream({graph.node(*cost).inputs.back().node});
  for (size_t slot = 0; slot < data.parts.size(); ++slot) {
    const auto& part = data.parts[slot];
    if (!factors[network.data()[slot].node] || !part || part->rows.form != Form::kDense ||
        std::ssize(part->rows.values) != rows)
      continue;
    for (int row = 0; row < rows; ++row) weights[row] *= std::abs(part->rows.values[row]);
  }
  return weights;
}

}  // namespace

void LabelSummary::Add(const Rows& labels, std::span<const double> weights, double share) {
  const auto add = [&](int place, double amount) {
    if (place >= std::ssize(sums_)) sums_.resize(place + 1);
    if (place >= 0) sums_[place] += amount;
  };
  for (int row = 0; row < labels.count; ++row) {
    if (!labels.missing.empty() && labels.missing[row] != 0) continue;
    total_ += weights[row];
    if (labels.form == Form::kIds) add(labels.ids[row], weights[row]);
    if (labels.form == Form::kSparse) {
      for (const int id : IdsInRow(labels, row)) add(id, weights[row]);
    }
    if (labels.form != Form::kDense) continue;
    const float* values = &labels.values[static_cast<size_t>(row) * labels.width];
    for (int col = 0; col < labels.width; ++col) add(col, weights[row] * values[col]);
    if (labels.width == 1 && Random(SubKey(0, rows_++)).Uniform() < share)
      values_.emplace_back(values[0], weights[row]);
  }
}

std::vector<double> LabelSummary::Means(int width) const {
  std::vector<double> means = sums_;
  means.resize(width);
  for (double& mean : means) mean /= total_ > 0 ? total_ : 1;
  return means;
}

double LabelSummary::Quantile(double share) const {
  auto sorted = values_;
  std::ranges::sort(sorted);
  double wanted = 0;
  for (const auto& [value, weight] : sorted) wanted += share * weight;
  for (const auto& [value, weight] : sorted) {
    wanted -= weight;
    if (wanted <= 0) return value;
  }
  return NAN;
}

void SummariseLabels(const Network& network, const Dataset& data, int64_t all_rows,
                     LabelSummaries& summaries) {
  constexpr double kMostValues = 1 << 16;
  for (int slot = 0; slot < std::ssize(data.parts); ++slot) {
    const DataSlot& label = network.data()[slot];
    const auto& part = data.parts[slot];
    if (!part || label.kind == InputKind::kWeight ||
        (label.is_model_input && !IsLabel(label.kind)) || part->expand || !part->bytes.empty())
      continue;
    summaries[label.name].Add(part->rows, WeightsOfLabel(network, data, label, part->rows.count),
                              kMostValues / static_cast<double>(all_rows));
  }
}

}  // namespace paddle_mini
