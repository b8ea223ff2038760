#include "model/search/best_lists.h"

#include "math/cpu/cpu_device.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// A round takes a fraction of a second, so that it can be stopped, and little memory.
int QueriesInRound(const Device& device, const DotSearch& search, int k) {
  constexpr int64_t kProductsOfThread = int64_t{1} << 34, kMostPlaces = 1 << 22;
  constexpr int kThreadsOfGpu = 16;
  const int threads =
      device.is_host() ? static_cast<const CpuDevice&>(device).threads() : kThreadsOfGpu;
  const int64_t each = std::clamp<int64_t>(kProductsOfThread / search.candidates.size(), 96, 1536);
  return static_cast<int>(std::clamp<int64_t>(kMostPlaces / k, 1, each * threads));
}

}  // namespace

void ForBestLists(Device& device, const DotSearch& search, int k,
                  const std::function<void(const BestLists&)>& visit, Share share) {
  if (k == 0) return;
  const auto edge = [&](int64_t index) {
    return static_cast<int>(search.queries.rows * index / share.count);
  };
  const int begin = edge(share.index), end = edge(share.index + 1);
  const int step = QueriesInRound(device, search, k);
  Array<int> ids(device);
  Matrix scores(device);
  for (int first = begin; first < end; first += step) {
    Phase::Report(first - begin, end - begin);
    const int count = std::min(step, end - first);
    BestDots(device, search.Rows(first, count), ids.Resize(count, k), scores.Resize(count, k));
    visit({first, {Download(ids).data(), count, k}, {Download(scores).data(), count, k}});
  }
}

SparseView PlacedRows::Place(const Rows& rows) {
  return {.rows = rows.count,
          .cols = rows.width,
          .num_entries = static_cast<int>(rows.ids.size()),
          .ids = ids_.Upload(rows.ids).data,
          .values = rows.values.empty() ? nullptr : values_.Upload(rows.values).data,
          .row_starts = starts_.Upload(rows.row_starts).data};
}

}  // namespace paddle_mini
