#include "data/recommender/negative_sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace paddle_mini {

// An item that nobody chose is never drawn: it may be new, and not disliked.
NegativeSampler::NegativeSampler(const FittedFeed& feed, int slot,
                                 const std::vector<int>& popularity, Rows liked, Pairs pairs,
                                 std::shared_ptr<const Dataset> items)
    : slot_(slot),
      count_(feed.width()),
      shared_(feed.settings().shared()),
      liked_(std::move(liked)),
      pairs_(std::move(pairs)),
      items_(std::move(items)),
      chance_below_{0} {
  const auto chance = [&](int count) {
    return count == 0 ? 0 : std::pow(count, feed.settings().popularity());
  };
  for (const int count : popularity) chance_below_.push_back(chance_below_.back() + chance(count));
  const double mean = chance_below_.back() / static_cast<double>(std::ranges::count_if(
                                                 popularity, [](int count) { return count > 0; }));
  for (const int count : popularity)
    corrections_.push_back(count == 0 ? 0 : static_cast<float>(std::log(mean / chance(count))));
}

std::span<const int> NegativeSampler::LikedBy(int user) const {
  return std::span(liked_.ids)
      .subspan(liked_.row_starts[user], liked_.row_starts[user + 1] - liked_.row_starts[user]);
}

// Shuffled pairs come from main memory, and then so do their users' items.
void NegativeSampler::PrefetchAfter(std::span<const int> rows) const {
  constexpr size_t kRowsAhead = 3, kIdsInLine = 16;
  if (rows.size() <= 2 * kRowsAhead) return;
  __builtin_prefetch(&pairs_.users[rows[2 * kRowsAhead]]);
  __builtin_prefetch(&pairs_.items[rows[2 * kRowsAhead]]);
  const std::span<const int> liked = LikedBy(std::max(pairs_.users[rows[kRowsAhead]], 0));
  for (size_t i = 0; i < std::min(liked.size(), 4 * kIdsInLine); i += kIdsInLine)
    __builtin_prefetch(&liked[i]);
}

int NegativeSampler::Draw(Random& random) const {
  const double point = random.Uniform() * chance_below_.back();
  // The last item whose stretch starts at or before the point. Bisecting with a branch would guess
  // wrong every other time.
  int item = 0;
  for (auto left = static_cast<int>(corrections_.size()); left > 1; left -= left / 2)
    item += chance_below_[item + left / 2] <= point ? left / 2 : 0;
  return item;
}

// -1 if there is none. A few tries nearly always do; a user who likes most items gets one exact
// pass.
int NegativeSampler::DrawOtherThan(std::span<const int> liked, int chosen, Random& random) const {
  constexpr int kTries = 8;
  const auto allowed = [&](int item) {
    return item != chosen && !std::ranges::binary_search(liked, item);
  };
  for (int attempt = 0; attempt < kTries; ++attempt) {
    if (const int item = Draw(random); allowed(item)) return item;
  }
  int kept = -1;
  double total = 0;
  for (int item = 0; item < liked_.width; ++item) {
    const double chance = allowed(item) ? chance_below_[item + 1] - chance_below_[item] : 0;
    if (chance > 0 && random.Uniform() * (total += chance) < chance) kept = item;
  }
  return kept;
}

void NegativeSampler::DrawShared(Batch& batch, uint64_t key, CpuDevice& host,
                                 MatrixView offsets) const {
  Batch::Room& room = batch.room;
  room.drawn.resize(count_);
  room.corrections.resize(count_);
  room.next_column.resize(count_);
  room.first_column.resize(corrections_.size(), -1);
  Random random(key);
  for (int column = 0; column < count_; ++column) {
    const int item = room.drawn[column] = Draw(random);
    room.next_column[column] = std::exchange(room.first_column[item], column);
    room.corrections[column] = corrections_[item];
  }
  host.ParallelFor(offsets.rows, offsets.size(), [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      PrefetchAfter(std::span(batch.rows).first(end).subspan(row));
      const int user = pairs_.users[batch.rows[row]], chosen = pairs_.items[batch.rows[row]];
      if (user < 0 || chosen < 0) {
        std::fill_n(offsets.Row(row), count_, kLeftOut);
        continue;
      }
      const auto leave_out = [&](int item) {
        for (int column = room.first_column[item]; column >= 0; column = room.next_column[column])
          offsets(row, column) = kLeftOut;
      };
      std::ranges::copy(room.corrections, offsets.Row(row));
      leave_out(chosen);
      std::ranges::for_each(LikedBy(user), leave_out);
    }
  });
  for (const int item : room.drawn) room.first_column[item] = -1;
}

void NegativeSampler::DrawForEachRow(Batch& batch, uint64_t key, CpuDevice& host,
                                     MatrixView offsets) const {
  constexpr int kWorkPerDraw = 256;
  batch.room.drawn.resize(offsets.size());
  const View<int> drawn(batch.room.drawn.data(), offsets.rows, count_);
  host.ParallelFor(offsets.rows, kWorkPerDraw * offsets.size(), [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      Random random(SubKey(key, batch.first_sample + row));
      const int user = pairs_.users[batch.rows[row]], chosen = pairs_.items[batch.rows[row]];
      for (int column = 0, item = user < 0 ? -1 : chosen; column < count_; ++column) {
        if (item >= 0) item = DrawOtherThan(LikedBy(user), chosen, random);
        drawn(row, column) = std::max(item, 0);
        offsets(row, column) = item < 0 ? kLeftOut : corrections_[item];
      }
    }
  });
}

void NegativeSampler::operator()(uint64_t key, CpuDevice& host, Batch& batch) const {
  Rows& rows = batch.feed[slot_];
  rows.width = count_;
  rows.count = static_cast<int>(batch.rows.size());
  rows.values.resize(batch.rows.size() * count_);
  const MatrixView offsets(rows.values.data(), rows.count, count_);
  shared_ ? DrawShared(batch, key, host, offsets) : DrawForEachRow(batch, key, host, offsets);
  for (size_t i = 0; i < items_->parts.size(); ++i) {
    if (!items_->parts[i]) continue;
    items_->parts[i]->AppendTo(batch.room.drawn, batch.feed[i]);
    batch.feed[i].numbers = {batch.first_sample, rows.count,
                             batch.all_samples + (shared_ ? 0 : batch.first_sample * count_)};
  }
}

}  // namespace paddle_mini
