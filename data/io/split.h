#pragma once

#include "data/features/schema.h"
#include "data/io/source.h"

namespace paddle_mini {

struct HeldOut {
  Source train;
  Source valid;
};

// The column whose latest values are held out, or else an empty name.
std::string TimeColumnOf(const DataConfig& config);

// Holds out the config's valid_share. Each part keeps the file's order.
HeldOut HoldOut(const DataConfig& config, const Schema& schema, const Source& source,
                uint64_t seed);

}  // namespace paddle_mini
