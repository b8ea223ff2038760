#pragma once

#include <xxhash.h>

#include "data/features/encoder.h"
#include "data/features/vocabulary.h"

namespace paddle_mini {

// Stored weights depend on this.
inline uint64_t HashOf(std::string_view text, uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

inline void CheckVocabularySettings(const FitCall& call) {
  if (call.config.min_count() < 1) Fail(call.where, "min_count needs to be 1 or more.");
  if (call.config.buckets() < 0 || call.config.buckets() > kMostBuckets)
    Fail(call.where, "buckets needs to be from 0 to ", kMostBuckets, ".");
}

// Sets the width of a feed that hashes, once it has its classes.
inline void FitBuckets(const FitCall& call, const Tally& tally, int num_buckets,
                       FittedFeed& fitted) {
  if (!call.may_drop_buckets) return SetEveryBucket(num_buckets, fitted);
  SetBuckets(tally.buckets.Buckets(), num_buckets, fitted);
}

// The id of a name that is not known.
inline int UnknownWordId(const EncodeCall& call) {
  const FeedConfig& settings = call.fitted.settings();
  return settings.has_unknown_word() ? call.known.Find(settings.unknown_word()) : Rows::kUnknownId;
}

// What becomes of such a name, to end a note with.
inline std::string FateOfUnknown(const EncodeCall& call) {
  const FeedConfig& settings = call.fitted.settings();
  return settings.has_unknown_word() ? Cat("read as ", Quote(settings.unknown_word()), ".")
                                     : "read as a vector of zeros.";
}

// Gives a row to each name that came at least min_count times, unless a vocabulary_file has
// decided.
inline void KeepCommon(const FitCall& call, const Vocabulary& seen, FittedFeed& fitted) {
  if (call.config.has_vocabulary_file()) return;
  for (int id = 0; id < seen.size(); ++id) {
    if (seen.count(id) >= call.config.min_count()) fitted.add_classes(seen.name(id));
  }
}

}  // namespace paddle_mini
