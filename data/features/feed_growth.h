#pragma once

#include "paddle_mini/graph/data_slot.h"
#include "proto/model_file.pb.h"

namespace paddle_mini {

// A feed for weights that were trained on other data: all that was fitted then, and places for
// what only the new data has.
struct GrownFeed {
  FittedFeed feed;
  int earlier_width = 0;         // 0 if nothing of the earlier feed carries over.
  std::vector<int> places = {};  // What each earlier id is now, or -1. Empty: they are unchanged.

  int num_new() const { return earlier_width == 0 ? 0 : feed.width() - earlier_width; }
};

// `fresh` was fitted on the new data alone. `where` starts the error if the two cannot be joined.
GrownFeed Grow(const FittedFeed& earlier, const FittedFeed& fresh, const DataSlot& slot,
               const std::string& where);

}  // namespace paddle_mini
