#pragma once

#include "api/request.h"

namespace paddle_mini {

// The short way from a request of numbers to a batch: with no Table, and into memory that it keeps.
class ArrayFeed {
 public:
  // It feeds the data layers that `targets` are computed from.
  ArrayFeed(const Network& network, const FittedFeeds& feeds, const std::vector<int>& targets);

  // Whether those all read numbers, and the request has them as numbers.
  bool Takes(const Request& request) const;

  // Some of the request's rows, checked against the network's rules. Valid until the next call.
  const Feed& Get(const Request& request, int first, int count, bool as_sequence);

 private:
  const Network& network_;
  const FittedFeeds& feeds_;
  std::vector<int> slots_;
  Feed batch_;
};

}  // namespace paddle_mini
