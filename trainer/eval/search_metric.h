#pragma once

#include "model/search/nearest.h"

namespace paddle_mini {

// A metric of one query's hits, such as "ndcg@10". Plain "map" and "mrr" judge 1000 hits.
class SearchMetric {
 public:
  explicit SearchMetric(std::string name);

  const std::string& name() const { return name_; }
  int top_k() const { return top_k_; }
  // `grades` are those of the relevant documents.
  double Of(std::span<const Hit> hits, const std::map<int, double>& grades) const;

 private:
  std::string name_;
  std::string type_;
  int top_k_;
};

}  // namespace paddle_mini
