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

// Whether some of the training data is to be held out.
inline bool HoldsOut(const DataConfig& config) {
  return config.valid_data().empty() && (config.valid_share() > 0 || config.valid_per_user() > 0);
}

// Each row's time, from a column that the schema knows. It fails on a missing value.
std::vector<double> ReadTimes(const Table& table, const Schema& schema, const std::string& column);

// About so many of the rows, drawn at random; or all, if there are no more. Queries stay whole.
Table SampleOf(Source source, int rows);

// A column of classes or ids. The model can learn only those of them that training has.
struct ClassColumn {
  std::string name;
  bool has_commas = false;  // They separate a cell's classes.
  bool is_label = false;
};

// Holds out the config's valid_share, but not the last rows that have one of those classes, unless
// the split is by time or by user. So `valid` may be empty. Each part keeps the file's order.
HeldOut HoldOut(const DataConfig& config, const Schema& schema, const Source& source,
                std::span<const ClassColumn> classes, uint64_t seed);

}  // namespace paddle_mini
