#include "data/features/tally.h"

#include "math/random.h"

namespace paddle_mini {

void ValueSample::Halve(uint64_t draw) {
  Random random(SubKey(draw, values_.size()));
  std::erase_if(values_, [&](float /*value*/) { return random.Below(2) == 0; });
  ++halvings_;
}

void ValueSample::Merge(ValueSample more) {
  constexpr size_t kMostValues = 1 << 16;
  while (values_.size() > kMostValues || halvings_ < more.halvings_) Halve(++draws_);
  while (more.halvings_ < halvings_) more.Halve(++draws_);
  values_.insert(values_.end(), more.values_.begin(), more.values_.end());
}

std::vector<float> ValueSample::Sorted() const {
  std::vector<float> sorted = values_;
  std::ranges::sort(sorted);
  return sorted;
}

void Tally::Merge(Tally more) {
  rows += more.rows;
  width = std::max(width, more.width);
  for (size_t id = 0; id < more.places.size(); ++id) {
    if (names.Find(more.names.name(static_cast<int>(id))) < 0) places.push_back(more.places[id]);
  }
  names.Merge(more.names);
  texts.Merge(more.texts);
  buckets.Merge(more.buckets);
  const auto merge_each = [](auto& own, auto& others, const auto& merge) {
    own.resize(std::max(own.size(), others.size()));
    for (size_t i = 0; i < others.size(); ++i) merge(own[i], others[i]);
  };
  merge_each(counts, more.counts, [](int64_t& own, int64_t other) { own += other; });
  merge_each(moments, more.moments, [](Moments& own, const Moments& other) { own.Merge(other); });
  merge_each(samples, more.samples,
             [](ValueSample& own, ValueSample& other) { own.Merge(std::move(other)); });
}

}  // namespace paddle_mini
