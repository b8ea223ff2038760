#include "trainer/eval/search_metric.h"

#include <algorithm>

#include "paddle_mini/base/error.h"

namespace paddle_mini {

SearchMetric::SearchMetric(std::string name) : name_(std::move(name)) {
  const std::vector<std::string> types = {"ndcg", "mrr", "map", "recall", "precision", "hit_rate"};
  const size_t at = name_.find('@');
  type_ = name_.substr(0, at);
  if (std::ranges::count(types, type_) == 0)
    Fail("--metrics: ", Quote(type_), " is not a search metric. ", Suggest(type_, types));
  // The others have a small default elsewhere, so a deep one here would mislead.
  const bool may_be_whole = type_ == "map" || type_ == "mrr";
  top_k_ = at != std::string::npos ? Parse<int>(name_.substr(at + 1)).value_or(0)
           : may_be_whole          ? 1000
                                   : 0;
  if (top_k_ < 1)
    Fail("--metrics: ", Quote(name_), " needs a cut-off of 1 or more, as in ", type_, "@10.");
}

double SearchMetric::Of(std::span<const Hit> hits, const std::map<int, double>& grades) const {
  if (type_ == "ndcg") return NdcgOfHits(hits, grades, top_k_);
  double found = 0, precisions = 0;
  for (int place = 0; place < top_k_ && place < std::ssize(hits); ++place) {
    if (!grades.contains(hits[place].document)) continue;
    if (type_ == "mrr") return 1.0 / (place + 1);
    precisions += ++found / (place + 1);
  }
  if (found == 0) return 0;
  const auto relevant = static_cast<double>(grades.size());
  if (type_ == "map") return precisions / std::min<double>(relevant, top_k_);
  return found / (type_ == "recall" ? relevant : type_ == "precision" ? top_k_ : found);
}

}  // namespace paddle_mini
