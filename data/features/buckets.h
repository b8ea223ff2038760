#pragma once

#include "data/features/bucket_map.h"
#include "paddle_mini/graph/graph.h"
#include "proto/model_file.pb.h"

// Hashed values fall into buckets, and a table needs rows only for those that its training data
// uses. Such a table has the feed's named classes, then the spare rows, and then those buckets.

namespace paddle_mini {

constexpr int kMostBuckets = 1 << 29;

// The other buckets share these, which are never trained. Leaving them out would make all unseen
// texts the zero vector, so that no two were alike. Stored weights depend on this.
constexpr int kSpareRows = 1024;

// Stored weights depend on this.
inline int BucketOf(uint64_t hash, int num_buckets) {
  const auto count = static_cast<uint64_t>(num_buckets);
  const bool is_power_of_two = (count & (count - 1)) == 0;  // It avoids a slow division.
  return static_cast<int>(is_power_of_two ? hash & (count - 1) : hash % count);
}

// The data layers that pick rows of the same tables as `node`, itself included. There are none if
// anything else depends on how wide they are, such as a declared size.
std::vector<int> TableSharers(const Graph& graph, int node);

// Sets the feed's width and buckets, once it has its classes. A table that would be no smaller
// without its unused buckets keeps them all.
void SetBuckets(const std::vector<int>& used, int num_buckets, FittedFeed& feed);
void SetEveryBucket(int num_buckets, FittedFeed& feed);

bool AreBucketsSound(const FittedFeed& feed);

inline int NumBuckets(const FittedFeed& feed) {
  return feed.has_num_buckets() ? feed.num_buckets() : feed.width() - feed.classes_size();
}

inline bool IsSpareRow(const FittedFeed& feed, int row) {
  const int place = row - feed.classes_size();
  return feed.has_num_buckets() && place >= 0 && place < kSpareRows;
}

// The bucket of a row that is past the feed's classes and is not spare.
inline int BucketAt(const FittedFeed& feed, int row) {
  const int place = row - feed.classes_size();
  return feed.has_num_buckets() ? feed.used_buckets(place - kSpareRows) : place;
}

// Finds the rows of a feed's buckets.
class BucketRows {
 public:
  explicit BucketRows(const FittedFeed& feed);

  int Find(int bucket) const {
    if (has_every_bucket_) return first_ + bucket;
    const int64_t own = rows_.Find(bucket);
    return own >= 0 ? static_cast<int>(own) : first_ + bucket % kSpareRows;
  }

 private:
  bool has_every_bucket_;
  int first_;
  BucketMap rows_;
};

}  // namespace paddle_mini
