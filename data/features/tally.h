#pragma once

#include "data/features/bucket_map.h"
#include "data/features/encoders/scaling.h"
#include "data/features/vocabulary.h"

namespace paddle_mini {

// Values to find quantiles of: all of them, until they come in several pieces and are many, and
// from then on an even random sample.
class ValueSample {
 public:
  ValueSample() = default;
  explicit ValueSample(std::vector<float> values) : values_(std::move(values)) {}

  void Merge(ValueSample more);
  std::vector<float> Sorted() const;

  void Transfer(auto& wire) { wire(values_, halvings_, draws_); }

 private:
  void Halve(uint64_t draw);

  std::vector<float> values_;
  int halvings_ = 0;
  uint64_t draws_ = 0;
};

// All that fitting one feed needs to know of the training data. It is added up piece by piece, and
// then over the ranks, and its size follows the distinct names and not the rows. An encoder uses
// what it likes.
struct Tally {
  int64_t rows = 0;
  int width = 0;                    // The largest.
  Vocabulary names;                 // Words, ids or labels.
  std::vector<std::string> places;  // If not empty: where each of those first came.
  Vocabulary texts;                 // How many texts have each word.
  BucketMap buckets;                // Those that were used; for idf, by how many texts.
  std::vector<int64_t> counts;
  std::vector<Moments> moments;
  std::vector<ValueSample> samples;

  // `more` is of later rows.
  void Merge(Tally more);

  void Transfer(auto& wire) {
    wire(rows, width, names, places, texts, buckets, counts, moments, samples);
  }
};

}  // namespace paddle_mini
