#pragma once

#include "data/io/source.h"

namespace paddle_mini {

struct HeldOut {
  Source train;
  Source valid;
};

// Holds out the config's valid_share. Each part keeps the file's order.
HeldOut HoldOut(const DataConfig& config, const Source& source, uint64_t seed);

}  // namespace paddle_mini
