#include "data/recommender/pairs.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace paddle_mini {
namespace {

// The places of the first `count` pairs, user by user.
Histories GroupPlaces(const Pairs& pairs, int num_users, size_t count) {
  const auto end = static_cast<int>(std::min(count, pairs.users.size()));
  const auto is_known = [&](int i) { return pairs.users[i] >= 0 && pairs.items[i] >= 0; };
  Histories grouped{std::vector<int>(num_users + 1)};
  for (int i = 0; i < end; ++i) {
    if (is_known(i)) ++grouped.starts[pairs.users[i]];
  }
  std::partial_sum(grouped.starts.begin(), grouped.starts.end(), grouped.starts.begin());
  grouped.places.resize(grouped.starts.back());
  for (int i = end; i-- > 0;) {
    if (is_known(i)) grouped.places[--grouped.starts[pairs.users[i]]] = i;
  }
  return grouped;
}

std::span<int> PlacesOf(Histories& grouped, int user) {
  return std::span(grouped.places).first(grouped.starts[user + 1]).subspan(grouped.starts[user]);
}

}  // namespace

Rows Pairs::ByUser(int num_users, int num_items, size_t count) const {
  Histories grouped = GroupPlaces(*this, num_users, count);
  Rows rows{.form = Form::kSparse, .width = num_items, .count = num_users, .row_starts = {0}};
  rows.ids.reserve(grouped.places.size());
  for (int user = 0; user < num_users; ++user) {
    const std::span<int> own = PlacesOf(grouped, user);
    for (int& place : own) place = items[place];
    std::ranges::sort(own);
    std::ranges::unique_copy(own, std::back_inserter(rows.ids));
    rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
  return rows;
}

Histories Pairs::InOrder(int num_users, bool keeps_repeats, size_t count) const {
  Histories grouped = GroupPlaces(*this, num_users, count), histories;
  const auto time_of = [&](int place) {
    return std::pair(times.empty() ? 0 : times[place], place);
  };
  const auto item_of = [&](int place) { return items[place]; };
  histories.items.reserve(grouped.places.size());
  histories.places.reserve(grouped.places.size());
  for (int user = 0; user < num_users; ++user) {
    std::span<int> own = PlacesOf(grouped, user);
    if (!keeps_repeats) {
      std::ranges::sort(own, std::greater(),
                        [&](int place) { return std::pair(items[place], time_of(place)); });
      const auto same_item = [&](int a, int b) { return item_of(a) == item_of(b); };
      own = own.first(std::unique(own.begin(), own.end(), same_item) - own.begin());
    }
    std::ranges::sort(own, {}, time_of);
    std::ranges::copy(own, std::back_inserter(histories.places));
    std::ranges::transform(own, std::back_inserter(histories.items), item_of);
    histories.starts.push_back(static_cast<int>(histories.items.size()));
  }
  return histories;
}

void Pairs::Append(const Pairs& more) {
  constexpr double kFarthest = std::numeric_limits<double>::max();
  if (!more.times.empty()) times.resize(users.size(), -kFarthest);
  users.insert(users.end(), more.users.begin(), more.users.end());
  items.insert(items.end(), more.items.begin(), more.items.end());
  times.insert(times.end(), more.times.begin(), more.times.end());
  if (!times.empty()) times.resize(users.size(), kFarthest);
}

Rows ChosenRows(const Rows& rows, std::span<const int> chosen) {
  Rows out;
  ResetRows(Form::kSparse, rows.width, out);
  for (const int row : chosen) {
    if (row >= 0) {
      AppendRows(rows, {&row, 1}, out);
    } else {
      out.row_starts.push_back(out.row_starts.back());
      ++out.count;
    }
  }
  return out;
}

}  // namespace paddle_mini
