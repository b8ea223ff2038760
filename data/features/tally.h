#pragma once

#include "data/features/bucket_map.h"
#include "data/features/encoders/scaling.h"
#include "data/features/vocabulary.h"

namespace paddle_mini {

// Values to find quantiles of: all of them or, once there are many, an even random sample. Which
// are kept follows from their places alone, so it is the same however they are cut into pieces.
class ValueSample {
 public:
  void Add(double value, int64_t times = 1);
  void Merge(const ValueSample& more);
  int64_t times_added() const { return times_added_; }

  // The lowest value, the highest, and those that cut the rest into equal parts; or none at all.
  std::vector<double> Quantiles(int parts) const;
  // The same, but a very common value takes up only one part. A column that is mostly 0 then has
  // its other values cut finely.
  std::vector<double> CutPoints(int parts) const;

  Moments MomentsWithin(double lowest, double highest) const;

  void Transfer(auto& wire) { wire(kept_, seen_, mask_, times_added_); }

 private:
  static constexpr size_t kMostValues = 1 << 16;

  struct Entry {
    double value;
    uint64_t draw;
    int64_t times;
  };

  void Thin();
  std::vector<std::pair<double, int64_t>> DistinctValues() const;  // In order, with their counts.

  std::vector<Entry> kept_;  // Those whose draw has none of the mask's bits.
  uint64_t seen_ = 0;
  uint64_t mask_ = 0;
  int64_t times_added_ = 0;
};

// All that fitting one feed needs to know of the training data. It is added up piece by piece, and
// then over the ranks, and its size follows the distinct names and not the rows. An encoder uses
// what it likes.
struct Tally {
  int64_t rows = 0;
  int64_t repeats = 0;              // The rows, each as many times as its weight counts it.
  int width = 0;                    // The largest.
  Vocabulary names;                 // Words, ids or labels.
  std::vector<std::string> places;  // If not empty: where each of those first came.
  Vocabulary texts;                 // How many texts have each word.
  BucketMap buckets;                // Those that were used; for idf, by how many texts.
  BucketMap hashes;                 // Finer buckets, by which a new value is known.
  std::vector<int64_t> counts;
  std::vector<Moments> moments;
  std::vector<ValueSample> samples;

  // `more` covers later rows.
  void Merge(Tally more);

  void Transfer(auto& wire) {
    wire(rows, repeats, width, names, places, texts, buckets, hashes, counts, moments, samples);
  }
};

}  // namespace paddle_mini
