#pragma once

#include "math/scalar.h"

// The GPU's lanes: a team of threads that all run a kernel for one item. math/launch.h describes
// the methods that a kernel sees. A team has
//   lane(), size()       this thread's place, and how many threads there are;
//   writes()             false for a team that only fills up a block;
//   Sync()               waits for the others, and makes their writes visible;
//   Combine(x, zero, f)  every thread's x, folded with f. All end with the same bits, and so take
//                        the same branches.

namespace paddle_mini::cuda {

constexpr int kWarpSize = 32;
constexpr int kMostBlockThreads = 1024;

// Folds the values of a warp's threads that are a multiple of `spacing` apart.
template <class T, class F>
PM_HOST_DEVICE T CombineInWarp(T value, [[maybe_unused]] int spacing, [[maybe_unused]] const F& f) {
#ifdef __CUDA_ARCH__
  for (int mask = kWarpSize / 2; mask >= spacing; mask /= 2)
    value = f(value, __shfl_xor_sync(0xffffffff, value, mask));
#endif
  return value;
}

struct Warp {
  int thread;

  PM_HOST_DEVICE int lane() const { return thread; }
  PM_HOST_DEVICE int size() const { return kWarpSize; }
  PM_HOST_DEVICE bool writes() const { return true; }

  PM_HOST_DEVICE void Sync() const {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
  }

  template <class T, class F>
  PM_HOST_DEVICE T Combine(T value, T /*zero*/, const F& f) const {
    return CombineInWarp(value, 1, f);
  }
};

// Every `kItems`th thread of a block. With several items to a block, neighbouring threads work on
// neighbouring items, and so on neighbouring addresses if an item is a column.
template <int kItems>
struct BlockTeam {
  int thread;
  int threads;
  bool has_item;
  uint64_t* exchange;  // Shared memory, with room for kItems values from each warp.

  PM_HOST_DEVICE int lane() const { return thread / kItems; }
  PM_HOST_DEVICE int size() const { return threads / kItems; }
  PM_HOST_DEVICE bool writes() const { return has_item; }

  PM_HOST_DEVICE void Sync() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }

  template <class T, class F>
  PM_HOST_DEVICE T Combine(T value, T zero, const F& f) const {
    static_assert(sizeof(T) <= sizeof *exchange);
    T* of_warps = reinterpret_cast<T*>(exchange);
    const int warp = thread / kWarpSize, in_warp = thread % kWarpSize;
    value = CombineInWarp(value, kItems, f);
    Sync();  // No thread may still be reading the last exchange.
    if (in_warp < kItems) of_warps[warp * kItems + in_warp] = value;
    Sync();
    value = zero;
    for (int i = in_warp; i < threads / kWarpSize * kItems; i += kWarpSize)
      value = f(value, of_warps[i]);
    return CombineInWarp(value, kItems, f);
  }
};

template <class Team>
class TeamLanes {
 public:
  PM_HOST_DEVICE explicit TeamLanes(Team team) : team_(team) {}

  template <class F>
  PM_HOST_DEVICE void For(int count, const F& f) const {
    team_.Sync();  // No thread may still be reading what f writes.
    for (int i = lane(); team_.writes() && i < count; i += size()) f(i);
    team_.Sync();
  }

  template <class F>
  PM_HOST_DEVICE void Once(const F& f) const {
    team_.Sync();
    if (team_.writes() && lane() == 0) f();
    team_.Sync();
  }

  template <class F>
  PM_HOST_DEVICE auto Sum(int count, const F& term) const {
    using T = decltype(term(0));
    const auto add = [](T a, T b) { return a + b; };
    return team_.Combine(OwnPart(count, T{0}, term, add), T{0}, add);
  }

  template <class F>
  PM_HOST_DEVICE float Max(int count, const F& term) const {
    return Largest(OwnLargest(count, -kInfinity, term), -kInfinity);
  }

  // The rest are for kernels that only a GPU runs, in which each lane may keep values of its own.
  PM_HOST_DEVICE int lane() const { return team_.lane(); }
  PM_HOST_DEVICE int size() const { return team_.size(); }

  template <class T, class F>
  PM_HOST_DEVICE T OwnLargest(int count, T lowest, const F& term) const {
    return OwnPart(count, lowest, term, [](T a, T b) { return paddle_mini::Max(a, b); });
  }

  template <class T>
  PM_HOST_DEVICE T Largest(T own, T lowest) const {
    return team_.Combine(own, lowest, [](T a, T b) { return paddle_mini::Max(a, b); });
  }

 private:
  template <class T, class F, class Fold>
  PM_HOST_DEVICE T OwnPart(int count, T value, const F& term, const Fold& fold) const {
    // Terms are read four at a time, so that their waits for memory overlap.
    const int step = size();
    int i = lane();
    for (; i < count - 3 * step; i += 4 * step) {
      const T a = term(i), b = term(i + step), c = term(i + 2 * step), d = term(i + 3 * step);
      value = fold(fold(fold(fold(value, a), b), c), d);
    }
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (; i < count; i += step) value = fold(value, term(i));
    return value;
  }

  Team team_;
};

}  // namespace paddle_mini::cuda
