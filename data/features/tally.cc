#include "data/features/tally.h"

#include "math/random.h"

namespace paddle_mini {
namespace {

std::vector<double> QuantilesOf(std::span<const std::pair<double, int64_t>> sorted, int parts) {
  int64_t total = 0, passed = 0;
  for (const auto& [value, times] : sorted) total += times;
  std::vector<double> quantiles;
  for (const auto& [value, times] : sorted) {
    passed += times;
    while (std::ssize(quantiles) <= parts && (total - 1) * std::ssize(quantiles) / parts < passed)
      quantiles.push_back(value);
  }
  return quantiles;
}

}  // namespace

void ValueSample::Thin() {
  for (;; mask_ = 2 * mask_ + 1) {
    std::erase_if(kept_, [&](const Entry& entry) { return (entry.draw & mask_) != 0; });
    if (kept_.size() < kMostValues) return;
  }
}

void ValueSample::Add(double value, int64_t times) {
  times_added_ += times;
  const uint64_t draw = SubKey(0, seen_++);
  if ((draw & mask_) != 0) return;
  kept_.push_back({value, draw, times});
  if (kept_.size() == kMostValues) Thin();
}

void ValueSample::Merge(const ValueSample& more) {
  kept_.insert(kept_.end(), more.kept_.begin(), more.kept_.end());
  mask_ |= more.mask_;
  times_added_ += more.times_added_;
  Thin();
}

std::vector<std::pair<double, int64_t>> ValueSample::DistinctValues() const {
  std::vector<std::pair<double, int64_t>> sorted, distinct;
  sorted.reserve(kept_.size());
  for (const Entry& entry : kept_) sorted.emplace_back(entry.value, entry.times);
  std::ranges::sort(sorted, {}, &std::pair<double, int64_t>::first);
  for (const auto& [value, times] : sorted) {
    if (distinct.empty() || distinct.back().first != value) distinct.emplace_back(value, 0);
    distinct.back().second += times;
  }
  return distinct;
}

std::vector<double> ValueSample::Quantiles(int parts) const {
  return QuantilesOf(DistinctValues(), parts);
}

std::vector<double> ValueSample::CutPoints(int parts) const {
  std::vector<std::pair<double, int64_t>> values = DistinctValues();
  // Capping the common values makes a part smaller, so that others may then be too common.
  for (bool is_capped = true; is_capped && parts > 0;) {
    int64_t total = 0;
    for (const auto& [value, times] : values) total += times;
    const int64_t most = (total - 1) / parts + 1;
    is_capped = false;
    for (auto& [value, times] : values)
      is_capped |= std::exchange(times, std::min(times, most)) > most;
  }
  return QuantilesOf(values, parts);
}

Moments ValueSample::MomentsWithin(double lowest, double highest) const {
  Moments moments;
  for (const Entry& entry : kept_) {
    if (entry.value >= lowest && entry.value <= highest)
      moments.Add(entry.value, static_cast<double>(entry.times));
  }
  return moments;
}

void Tally::Merge(Tally more) {
  rows += more.rows;
  repeats += more.repeats;
  width = std::max(width, more.width);
  for (size_t id = 0; id < more.places.size(); ++id) {
    if (names.Find(more.names.name(static_cast<int>(id))) < 0) places.push_back(more.places[id]);
  }
  names.Merge(more.names);
  texts.Merge(more.texts);
  buckets.Merge(more.buckets);
  hashes.Merge(more.hashes);
  const auto merge_each = [](auto& own, auto& others, const auto& merge) {
    own.resize(std::max(own.size(), others.size()));
    for (size_t i = 0; i < others.size(); ++i) merge(own[i], others[i]);
  };
  merge_each(counts, more.counts, [](int64_t& own, int64_t other) { own += other; });
  merge_each(moments, more.moments, [](Moments& own, const Moments& other) { own.Merge(other); });
  merge_each(samples, more.samples,
             [](ValueSample& own, const ValueSample& other) { own.Merge(other); });
}

}  // namespace paddle_mini
