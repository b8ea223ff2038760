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

// Short lists, each in rising order and so also a valid heap. Adding to one moves whole vectors
// and has no branch to guess wrong, which makes it several times quicker than a heap's.
class ShortLists {
 public:
  static constexpr int kMostLength = 128;

  ShortLists(int lists, int length)
      : length_(length),
        stride_(length + 2 * kFloatsInLine),
        ids_(static_cast<size_t>(lists) * stride_, -1),
        values_(ids_.size(), kInfinity) {
    for (int list = 0; list < lists; ++list) std::fill_n(&values_[At(list)], length, -kInfinity);
  }

  float worst(int list) const { return values_[At(list)]; }

  // Changes nothing unless the value beats the worst.
  HWY_INLINE void Add(int list, int id, float value) {
    const hn::ScalableTag<float> d;
    const hn::RebindToSigned<decltype(d)> di;
    float* values = &values_[At(list)];
    int* ids = &ids_[At(list)];
    const auto added = hn::Set(d, value);
    for (int i = 0; i < length_; i += hn::MaxLanes(d)) {
      const auto own = hn::LoadU(d, values + i), next = hn::LoadU(d, values + i + 1);
      const auto leaves = hn::Lt(own, added), shifts = hn::Lt(next, added);
      hn::StoreU(hn::IfThenElse(shifts, next, hn::IfThenElse(leaves, added, own)), d, values + i);
      const auto kept =
          hn::IfThenElse(hn::RebindMask(di, leaves), hn::Set(di, id), hn::LoadU(di, ids + i));
      hn::StoreU(hn::IfThenElse(hn::RebindMask(di, shifts), hn::LoadU(di, ids + i + 1), kept), di,
                 ids + i);
    }
  }

  void CopyTo(View<int> ids, MatrixView values) const {
    for (int list = 0; list < ids.rows; ++list) {
      std::copy_n(&ids_[At(list)], length_, ids.Row(list));
      std::copy_n(&values_[At(list)], length_, values.Row(list));
    }
  }

 private:
  size_t At(int list) const { return static_cast<size_t>(list) * stride_; }

  int length_;
  int stride_;  // Infinities follow each list, so that nothing moves there.
  std::vector<int> ids_;
  std::vector<float> values_;
};

struct Heaps {
  View<int> ids;
  MatrixView values;

  float worst(int list) const { return values(list); }

  void Add(int list, int id, float value) const {
    if (value > worst(list))
      BestCandidates{ids.Row(list), values.Row(list), ids.cols}.Add(id, value);
  }
};

template <class Lists>
void FillLists(const DotSearch& search, int begin, int end, Lists& lists) {
  const ConstMatrixView candidates = search.candidates;
  const int queries = search.queries.rows;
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
      for (; places != 0; places &= places - 1)
        lists.Add(query, first + std::countr_zero(places), own[std::countr_zero(places)]);
      bars[query] = lists.worst(query);
    }
  }
}

}  // namespace

void FindBest(const DotSearch& search, int begin, int end, View<int> ids, MatrixView values) {
  if (ids.cols <= ShortLists::kMostLength) {
    ShortLists lists(ids.rows, ids.cols);
    FillLists(search, begin, end, lists);
    return lists.CopyTo(ids, values);
  }
  for (int row = 0; row < ids.rows; ++row) {
    std::fill_n(ids.Row(row), ids.cols, -1);
    std::fill_n(values.Row(row), ids.cols, -kInfinity);
  }
  Heaps heaps{ids, values};
  FillLists(search, begin, end, heaps);
}

}  // namespace paddle_mini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace paddle_mini::cpu {

HWY_EXPORT(FindBest);

void BestDotsAmong(const DotSearch& search, int begin, int end, View<int> ids, MatrixView scores) {
  HWY_DYNAMIC_DISPATCH(FindBest)(search, begin, end, ids, scores);
}

}  // namespace paddle_mini::cpu
#endif
