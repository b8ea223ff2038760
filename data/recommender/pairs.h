#pragma once

#include "data/column.h"

namespace paddle_mini {

// Each user's items, from the earliest to the latest.
struct Histories {
  std::vector<int> starts = {0};  // For each user and one more.
  std::vector<int> items = {};
  std::vector<int> places = {};  // Of each of those among the pairs.

  std::span<const int> Of(int user) const {
    if (user < 0) return {};
    return std::span(items).first(starts[user + 1]).subspan(starts[user]);
  }

  void AddUser(std::span<const int> own) {
    items.insert(items.end(), own.begin(), own.end());
    starts.push_back(static_cast<int>(items.size()));
  }
};

// Who chose what, as rows of two catalogs. -1 is a user or an item that is in neither.
struct Pairs {
  std::vector<int> users;
  std::vector<int> items;
  std::vector<double> times = {};  // Without these, and among equals, the order is the pairs' own.

  // A sparse row for each user, of its distinct items in order. It reads the first `count` pairs.
  Rows ByUser(int num_users, int num_items, size_t count = SIZE_MAX) const;

  // Unless it `keeps_repeats`, an item that a user chose again stands only at its last place.
  Histories InOrder(int num_users, bool keeps_repeats, size_t count = SIZE_MAX) const;

  // Adds later pairs. If only one side has times, the other's come before or after all of those.
  void Append(const Pairs& more);
};

// A row of `rows` for each of `chosen`, and an empty one for -1.
Rows ChosenRows(const Rows& rows, std::span<const int> chosen);

}  // namespace paddle_mini
