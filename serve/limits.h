#pragma once

#include "paddle_mini/base/error.h"

namespace paddle_mini {

// docs/serving.md states these.
struct ServeLimits {
  static constexpr int kMostTopK = 10'000;
  static constexpr int64_t kMostValues = 1 << 23;    // In a request's table, and in its reply.
  static constexpr size_t kMostUserBytes = 1 << 10;  // The id is paired with each listed item.
  // Of text that a model reads a word at a time. Attention's time grows with the square of a
  // length.
  static constexpr size_t kMostSequenceBytes = 32 << 10, kMostBytesOfSequences = 1 << 20;

  int most_body_mb = 16;
  int most_rows = 10'000;
  int most_waiting = 256;
};

// A request that is past a limit. Its status is 413, where any other Error's is 400.
struct TooLarge : Error {
  using Error::Error;
};

inline void RequireFewValues(int64_t rows, int64_t width, std::string_view what) {
  if (rows * width <= ServeLimits::kMostValues) return;
  throw TooLarge(Cat(what, " would have ", Count(rows, "row"), " of ", width,
                     " values, which is over the limit of ", ServeLimits::kMostValues,
                     " in all. Send fewer rows at a time."));
}

}  // namespace paddle_mini
