#pragma once

#include <map>
#include <span>
#include <vector>

#include "math/cpu/cpu_device.h"

namespace paddle_mini {

struct Hit {
  int document;
  float score;
};

// For each query in turn, the `k` documents with which it has the largest dot products: best first,
// and the earliest of equals first. It compares every pair. That many documents must exist.
std::vector<Hit> Nearest(const CpuDevice& host, ConstMatrixView queries, ConstMatrixView documents,
                         int k);

// NDCG over the first `k` of a query's hits, where a document's gain is its grade, as in trec_eval.
double NdcgOfHits(std::span<const Hit> hits, const std::map<int, double>& grades, int k);

}  // namespace paddle_mini
