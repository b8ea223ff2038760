#pragma once

#include <map>

#include "data/batching/dataset.h"
#include "paddle_mini/graph/network.h"

namespace paddle_mini {

// What the training rows of one label were, as the network sees them, and weighted as its cost is.
class LabelSummary {
 public:
  // Quantiles come from this `share` of the rows.
  void Add(const Rows& labels, std::span<const double> weights, double share);

  // For each column its mean or, for each class, the share of the rows that have it.
  std::vector<double> Means(int width) const;

  // For labels that are one number; otherwise NaN.
  double Quantile(double share) const;

 private:
  std::vector<double> sums_;
  double total_ = 0;
  uint64_t rows_ = 0;
  std::vector<std::pair<float, double>> values_;  // Each with its weight.
};

// By the name of their data layers.
using LabelSummaries = std::map<std::string, LabelSummary>;

// Adds a part of the training data, which has `all_rows`.
void SummariseLabels(const Network& network, const Dataset& data, int64_t all_rows,
                     LabelSummaries& summaries);

}  // namespace paddle_mini
