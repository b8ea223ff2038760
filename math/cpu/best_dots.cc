// A narrow strip of scores is read while it is still in the cache. Once a query's list is full, few
// strips hold anything that belongs on it, and one comparison for each vector shows that.

#include "math/best_dots.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "math/cpu/gemm.h"
#include "math/ranking.h"

// Highway compiles what follows once for each instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/best_dots.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace paddle_mini::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kStrip = 64;
constexpr int kFloatsInLine = 16;

// A bit for each of a strip's scores that is above `bar`.
HWY_INLINE uint64_t PlacesAbove(const float* scores, float bar) {
  const hn::ScalableTag<float> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const auto level = hn::Set(d, bar);
  const auto above = [&](int i) HWY_ATTR { return hn::Gt(hn::LoadU(d, scores + i), level); };
  auto any = above(0);
  for (int i = kLanes; i < kStrip; i += kLanes) any = hn::Or(any, above(i));
  if (hn::AllFalse(d, any)) return 0;
  uint64_t places = 0;
  for (int i = 0; i < kStrip; i += kLanes) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, above(i), reinterpret_cast<uint8_t*>(&bits));
    places |= bits << i;
  }
  return places;
}

// Each query's excluded candidates come up in order, so it keeps its place among them.
HWY_INLINE uint64_t ExcludedPlaces(SparseView excluded, int query, int first, int& next) {
  uint64_t places = 0;
  for (const int end = excluded.End(query); next < end && excluded.ids[next] - first < kStrip;
       ++next)
    places |= excluded.ids[next] < first ? 0 : uint64_t{1} << (excluded.ids[next] - first);
  return places;
}

}  // namespace

void AddBest(const DotSearch& search, int begin, int end, View<int> ids, MatrixView values) {
  const ConstMatrixView candidates = search.candidates;
  const int queries = ids.rows;
  std::vector<float> room(static_cast<size_t>(queries + 1) * kStrip), bars(queries, -kInfinity);
  std::vector<int> next_excluded(search.excluded.rows);
  for (int query = 0; query < search.excluded.rows; ++query)
    next_excluded[query] = search.excluded.Begin(query);
  float* const aligned = room.data() + -reinterpret_cast<uintptr_t>(room.data()) % 64 / 4;
  for (int first = begin; first < end; first += kStrip) {
    const int count = std::min(kStrip, end - first);
    const MatrixView scores(aligned, queries, count, kStrip);
    SmallGemm({.a = search.queries,
               .b = candidates.Rows(first, count),
               .c = scores,
               .transpose_b = true});
    // Packing reads across rows, which the processor does not foresee, so fetch the next strip.
    const float* ahead = candidates.Row(first + count);
    const int64_t to_fetch = int64_t{std::min(kStrip, end - first - count)} * candidates.stride;
    const int64_t share = (to_fetch / kFloatsInLine / queries + 1) * kFloatsInLine;
    for (int query = 0; query < queries; ++query) {
      for (int64_t at = query * share; at < std::min(to_fetch, (query + 1) * share);
           at += kFloatsInLine)
        __builtin_prefetch(ahead + at, 0, 2);
      float* own = scores.Row(query);
      for (int i = 0; search.factors && i < count; ++i) own[i] *= search.factors(first + i);
      uint64_t places = PlacesAbove(own, bars[query]) & ~uint64_t{0} >> (kStrip - count);
      if (places == 0) continue;
      if (search.excluded.rows > 0)
        places &= ~ExcludedPlaces(search.excluded, query, first, next_excluded[query]);
      const BestCandidates best{ids.Row(query), values.Row(query), ids.cols};
      for (; places != 0; places &= places - 1) {
        const int place = std::countr_zero(places);
        if (own[place] > best.worst()) best.Add(first + place, own[place]);
      }
      bars[query] = best.worst();
    }
  }
}

}  // namespace paddle_mini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddle_mini::cpu {

HWY_EXPORT(AddBest);

void AddBestDots(const DotSearch& search, int begin, int end, View<int> ids, MatrixView scores) {
  HWY_DYNAMIC_DISPATCH(AddBest)(search, begin, end, ids, scores);
}

}  // namespace paddle_mini::cpu
#endif
