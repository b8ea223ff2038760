#include "data/recommender/negative_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace paddle_mini {
namespace {

void LeaveOut(int item, const Batch::Room& room, float* offsets) {
  for (int column = room.first_column[item]; column >= 0; column = room.next_column[column])
    offsets[column] = kLeftOut;
}

}  // namespace

// An item that nobody chose is never drawn: it may be new, and not disliked.
NegativeSampler::NegativeSampler(const FittedFeed& feed, int slot,
                                 const std::vector<int64_t>& popularity, Rows liked, Pairs pairs,
                                 std::shared_ptr<const Dataset> items, bool have_lists)
    : slot_(slot),
      count_(feed.width()),
      shared_(feed.settings().shared()),
      have_lists_(have_lists),
      liked_(std::move(liked)),
      pairs_(std::move(pairs)),
      items_(std::move(items)),
      chance_below_{0} {
  const auto chance = [&](int64_t count) {
    return count == 0 ? 0 : std::pow(count, feed.settings().popularity());
  };
  for (const int64_t count : popularity)
    chance_below_.push_back(chance_below_.back() + chance(count));
  const double mean =
      chance_below_.back() / static_cast<double>(std::ranges::count_if(
                                 popularity, [](int64_t count) { return count > 0; }));
  for (const int64_t count : popularity)
    corrections_.push_back(count == 0 ? 0 : static_cast<float>(std::log(mean / chance(count))));
  std::vector<double> below;
  for (int user = 0; !shared_ && user < liked_.count; ++user) {
    below.assign(1, 0);
    for (const int item : LikedBy(user)) below.push_back(below.back() + chance(popularity[item]));
    if (below.back() > chance_below_.back() / 4) liked_chance_below_.emplace(user, below);
  }
}

// The pairs that one output of the user tower has to predict.
std::span<const int> NegativeSampler::RowsOf(const Batch& batch, int output) const {
  if (!have_lists_) return {&batch.rows[output], 1};
  const std::vector<int>& starts = batch.room.sequence_starts;
  return std::span(batch.rows).first(starts[output + 1]).subspan(starts[output]);
}

// Shuffled pairs miss the cache, and then so do their users' items.
void NegativeSampler::PrefetchAfter(std::span<const int> rows) const {
  constexpr size_t kRowsAhead = 3, kIdsInLine = 16;
  if (rows.size() <= 2 * kRowsAhead) return;
  __builtin_prefetch(&pairs_.users[rows[2 * kRowsAhead]]);
  __builtin_prefetch(&pairs_.items[rows[2 * kRowsAhead]]);
  const std::span<const int> liked = LikedBy(std::max(pairs_.users[rows[kRowsAhead]], 0));
  for (size_t i = 0; i < std::min(liked.size(), 4 * kIdsInLine); i += kIdsInLine)
    __builtin_prefetch(&liked[i]);
}

int NegativeSampler::ItemAt(double point) const {
  // The last item whose stretch starts at or before the point. Bisecting with a branch would guess
  // wrong every other time.
  int item = 0;
  for (auto left = static_cast<int>(corrections_.size()); left > 1; left -= left / 2)
    item += chance_below_[item + left / 2] <= point ? left / 2 : 0;
  return item;
}

// Samples from the probability mass outside the user's items, and then skips over their intervals.
int NegativeSampler::DrawUnliked(int user, Random& random) const {
  const auto found = liked_chance_below_.find(user);
  if (found == liked_chance_below_.end()) return Draw(random);
  const std::vector<double>& below = found->second;
  const std::span<const int> liked = LikedBy(user);
  const double point = random.Uniform() * std::max(chance_below_.back() - below.back(), 0.0);
  const auto after = std::ranges::partition_point(liked, [&](const int& item) {
    return chance_below_[item] - below[&item - liked.data()] <= point;
  });
  return ItemAt(point + below[after - liked.begin()]);
}

// -1 if there is none. A few plain tries nearly always do.
int NegativeSampler::DrawOtherThan(int user, int chosen, Random& random) const {
  constexpr int kPlainTries = 8, kTries = 24;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const int item = attempt < kPlainTries ? Draw(random) : DrawUnliked(user, random);
    if (item != chosen && chance_below_[item + 1] > chance_below_[item] &&
        !std::ranges::binary_search(LikedBy(user), item))
      return item;
  }
  return -1;
}

// It goes through the user's items or through the drawn ones, whichever is less work.
void NegativeSampler::LeaveOutLiked(int user, const Batch::Room& room, float* offsets) const {
  constexpr int kStepsOfSearch = 16;
  const std::span<const int> liked = LikedBy(user);
  if (std::ssize(liked) > int64_t{kStepsOfSearch} * count_) {
    for (int column = 0; column < count_; ++column) {
      if (std::ranges::binary_search(liked, room.drawn[column])) offsets[column] = kLeftOut;
    }
    return;
  }
  for (const int item : liked) LeaveOut(item, room, offsets);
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
    // With lists there are thousands, and stratified sampling has less variance.
    const int item = room.drawn[column] =
        have_lists_ ? ItemAt((column + random.Uniform()) / count_ * chance_below_.back())
                    : Draw(random);
    room.next_column[column] = std::exchange(room.first_column[item], column);
    room.corrections[column] = corrections_[item];
  }
  host.ParallelFor(offsets.rows, offsets.size(), [&](int begin, int end) {
    // A user with very many items has many rows too, and they all leave out the same columns.
    std::array<int, 64> earlier_rows;
    earlier_rows.fill(-1);
    for (int row = begin; row < end; ++row) {
      if (!have_lists_) PrefetchAfter(std::span(batch.rows).first(end).subspan(row));
      const std::span<const int> own = RowsOf(batch, row);
      const int user = own.empty() ? -1 : pairs_.users[own[0]];
      if (user < 0 || pairs_.items[own[0]] < 0) {
        std::fill_n(offsets.Row(row), count_, kLeftOut);
        continue;
      }
      int& earlier = earlier_rows[user % earlier_rows.size()];
      if (earlier >= 0 && pairs_.users[RowsOf(batch, earlier)[0]] == user) {
        std::copy_n(offsets.Row(earlier), count_, offsets.Row(row));
      } else {
        std::ranges::copy(room.corrections, offsets.Row(row));
        LeaveOutLiked(user, room, offsets.Row(row));
        if (std::ssize(LikedBy(user)) > count_) earlier = row;
      }
    }
    for (int row = begin; row < end; ++row) {
      for (const int pair : RowsOf(batch, row)) {
        if (pairs_.items[pair] >= 0) LeaveOut(pairs_.items[pair], room, offsets.Row(row));
      }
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
      Random random(SubKey(key, batch.room.first_output + row));
      const std::span<const int> own = RowsOf(batch, row);
      const int user = own.empty() ? -1 : pairs_.users[own[0]];
      const int chosen = own.empty() ? -1 : pairs_.items[own[0]];
      for (int column = 0, item = user < 0 ? -1 : chosen; column < count_; ++column) {
        if (item >= 0) item = DrawOtherThan(user, chosen, random);
        drawn(row, column) = std::max(item, 0);
        offsets(row, column) = item < 0 ? kLeftOut : corrections_[item];
      }
    }
  });
}

void NegativeSampler::operator()(uint64_t key, CpuDevice& host, Batch& batch) const {
  Batch::Room& room = batch.room;
  if (!have_lists_) {
    room.first_row = room.first_output = batch.first_sample;
    room.all_rows = batch.all_samples;
  }
  Rows& rows = batch.feed[slot_];
  rows.width = count_;
  rows.count = static_cast<int>(have_lists_ ? room.sequence_starts.size() - 1 : batch.rows.size());
  rows.values.resize(static_cast<size_t>(rows.count) * count_);
  const MatrixView offsets(rows.values.data(), rows.count, count_);
  shared_ ? DrawShared(batch, key, host, offsets) : DrawForEachRow(batch, key, host, offsets);
  for (size_t i = 0; i < items_->parts.size(); ++i) {
    if (!items_->parts[i]) continue;
    items_->parts[i]->AppendTo(batch.room.drawn, batch.feed[i]);
    batch.feed[i].numbers = {room.first_row, static_cast<int>(batch.rows.size()),
                             room.all_rows + (shared_ ? 0 : room.first_output * count_)};
    if (have_lists_) batch.feed[i].sequence_starts = room.sequence_starts;
  }
}

}  // namespace paddle_mini
