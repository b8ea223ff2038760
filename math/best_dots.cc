#include "math/best_dots.h"

#include "math/cpu/cpu_device.h"
#include "math/dense.h"
#include "math/launch.h"
#include "math/ranking.h"
#include "math/sparse.h"

namespace paddle_mini {
namespace {

// Candidates are packed again for each block of queries, which stays in the second-level cache.
constexpr int kMostQueriesInBlock = 384;
constexpr int kLeastQueriesOfThread = 96;

struct ScaleColumnsKernel {
  ConstMatrixView factors;
  MatrixView scores;

  PM_HOST_DEVICE void operator()(int row, int col) const { scores(row, col) *= factors(col); }
};

BestCandidates ListOf(View<int> ids, MatrixView scores, int row) {
  return {ids.Row(row), scores.Row(row), ids.cols};
}

// Leaves each list as a heap.
void SearchRange(const DotSearch& search, int begin, int end, View<int> ids, MatrixView scores) {
  const int blocks = (ids.rows - 1) / kMostQueriesInBlock + 1, step = (ids.rows - 1) / blocks + 1;
  for (int first = 0; first < ids.rows; first += step) {
    const int count = std::min(step, ids.rows - first);
    cpu::BestDotsAmong(search.Rows(first, count), begin, end, ids.Rows(first, count),
                       scores.Rows(first, count));
  }
}

// With few queries, each thread takes a range of the candidates, and their lists are then merged.
void SearchByCandidates(CpuDevice& host, const DotSearch& search, int parts, View<int> ids,
                        MatrixView scores) {
  Array<int> more_ids(host, (parts - 1) * ids.rows, ids.cols);
  Matrix more_scores(host, more_ids.rows(), ids.cols);
  const auto edge = [&](int64_t part) {
    return static_cast<int>(search.candidates.rows * part / parts);
  };
  host.ParallelFor(parts, INT64_MAX, [&](int begin, int end) {
    for (int part = begin; part < end; ++part) {
      const int first = (part - 1) * ids.rows;
      SearchRange(search, edge(part), edge(part + 1),
                  part == 0 ? ids : more_ids.view().Rows(first, ids.rows),
                  part == 0 ? scores : more_scores.view().Rows(first, ids.rows));
    }
  });
  for (int row = 0; row < more_ids.rows(); ++row) {
    const BestCandidates best = ListOf(ids, scores, row % ids.rows);
    for (int place = 0; place < ids.cols; ++place) {
      const int id = more_ids.view()(row, place);
      const float score = more_scores.view()(row, place);
      if (id >= 0 && best.Admits(id, score)) best.Add(id, score);
    }
  }
  for (int row = 0; row < ids.rows; ++row) ListOf(ids, scores, row).Sort();
}

void SearchOnGpu(Device& device, const DotSearch& search, View<int> ids, MatrixView scores) {
  const size_t most_scores = std::min<size_t>(1 << 27, device.MemoryBytes() / 128);
  const int step = std::max(static_cast<int>(most_scores) / search.candidates.rows, 1);
  Matrix all(device);
  for (int first = 0; first < ids.rows; first += step) {
    const int count = std::min(step, ids.rows - first);
    AllDots(device, search.Rows(first, count), all.Resize(count, search.candidates.rows));
    TopK(device, all.view(), ids.Rows(first, count), scores.Rows(first, count));
  }
}

}  // namespace

void AllDots(Device& device, const DotSearch& search, MatrixView scores) {
  device.Multiply({.a = search.queries, .b = search.candidates, .c = scores, .transpose_b = true});
  if (search.factors)
    ForEachElement(device, scores.rows, scores.cols, ScaleColumnsKernel{search.factors, scores});
  if (search.excluded.rows > 0) SetEntries(device, search.excluded, -kInfinity, scores);
}

void BestDots(Device& device, const DotSearch& search, View<int> ids, MatrixView scores) {
  if (ids.size() == 0) return;
  if (!device.is_host()) return SearchOnGpu(device, search, ids, scores);
  auto& host = static_cast<CpuDevice&>(device);
  const int64_t work = search.candidates.size() * (1 + ids.rows / 8);
  const int parts = host.PartsFor(work);
  if (parts > 1 && ids.rows < kLeastQueriesOfThread * parts)
    return SearchByCandidates(host, search, parts, ids, scores);
  host.ParallelFor(ids.rows, work, [&](int begin, int end) {
    SearchRange(search.Rows(begin, end - begin), 0, search.candidates.rows,
                ids.Rows(begin, end - begin), scores.Rows(begin, end - begin));
    for (int row = begin; row < end; ++row) ListOf(ids, scores, row).Sort();
  });
}

}  // namespace paddle_mini
