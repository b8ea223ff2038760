#include "math/dense.h"
#include "math/launch.h"
#include "math/ranking.h"

namespace paddle_mini {
namespace {

// The CPU keeps the best so far as it reads along the row.
struct TopKListKernel {
  static constexpr int kStrip = 64;
  ConstMatrixView in;
  View<int> ids;
  MatrixView values;

  PM_HOST_DEVICE void operator()(int row, cpu::VectorLanes lanes) const {
    const BestCandidates best{ids.Row(row), values.Row(row), ids.cols};
    best.Clear(lanes);
    for (int first = 0; first < in.cols; first += kStrip) {
      // Once the list is full, few strips hold anything that belongs on it.
      const int count = Min(kStrip, in.cols - first);
      const float highest = lanes.Max(count, [&](int i) { return in(row, first + i); });
      if (best.is_full() && !(highest > best.worst())) continue;
      for (int col = first; col < first + count; ++col) {
        if (best.Admits(col, in(row, col))) best.Add(col, in(row, col));
      }
    }
    best.Sort();
  }
};

// A GPU holds a tournament. Each lane keeps the best of its own columns, and after each round all
// lanes search the winner's columns for its next best. So the row is read little more than once.
struct TopKTournamentKernel {
  ConstMatrixView in;
  View<int> ids;
  MatrixView values;

  // Keys are above 0, and order as the values do, with the earlier of equals first and NaN last.
  PM_HOST_DEVICE uint64_t Key(int row, int col) const {
    const float value = in(row, col) + 0.f;  // Turns -0 into 0.
    const auto bits = BitCast<uint32_t>(value);
    const uint32_t order = value != value ? 0 : value < 0 ? ~bits : bits | 0x80000000;
    return uint64_t{order} << 32 | ~static_cast<uint32_t>(col);
  }

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    constexpr uint64_t kNone = 0;
    uint64_t own = lanes.OwnLargest(in.cols, kNone, [&](int col) { return Key(row, col); });
    for (int place = 0; place < ids.cols; ++place) {
      const uint64_t best = lanes.Largest(own, kNone);
      const auto col = static_cast<int>(~static_cast<uint32_t>(best));
      const int winner = col % lanes.size(), entrants = (in.cols - winner - 1) / lanes.size() + 1;
      const auto key_if_unplaced = [&](int i) {
        const uint64_t key = Key(row, winner + i * lanes.size());
        return key < best ? key : kNone;
      };
      const uint64_t next =
          lanes.Largest(lanes.OwnLargest(entrants, kNone, key_if_unplaced), kNone);
      if (lanes.lane() != winner) continue;
      own = next;
      ids(row, place) = col;
      values(row, place) = in(row, col);
    }
  }
};

}  // namespace

void TopK(Device& device, ConstMatrixView in, View<int> ids, MatrixView values) {
  if (!device.is_host()) {
    return LaunchOnGpu<GpuLayout::kLongRows>(device, in.rows, in.cols,
                                             TopKTournamentKernel{in, ids, values});
  }
  cpu::RunLoop(device, in.rows, in.size(), cpu::RowLoop<TopKListKernel>{{in, ids, values}});
}

}  // namespace paddle_mini
