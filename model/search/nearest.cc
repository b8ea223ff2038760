#include "model/search/nearest.h"

#include <algorithm>
#include <cmath>

#include "data/io/parts.h"
#include "math/cpu/gemm.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// A block of scores stays in the cache between being made and being read.
constexpr int kQueriesInBlock = 240;
constexpr int kDocumentsInBlock = 1024;

bool IsBetterHit(const Hit& a, const Hit& b) {
  return a.score > b.score || (a.score == b.score && a.document < b.document);
}

// A query's best so far are a heap, with the worst of them on top.
void KeepBest(const float* scores, int first, int count, size_t k, std::vector<Hit>& best) {
  for (int i = 0; i < count; ++i) {
    if (best.size() == k) {
      if (!(scores[i] > best[0].score)) continue;
      std::ranges::pop_heap(best, IsBetterHit);
      best.pop_back();
    }
    best.push_back({first + i, std::isnan(scores[i]) ? -INFINITY : scores[i]});
    std::ranges::push_heap(best, IsBetterHit);
  }
}

}  // namespace

std::vector<Hit> Nearest(const CpuDevice& host, ConstMatrixView queries, ConstMatrixView documents,
                         int k) {
  std::vector<Hit> hits;
  // Each thread keeps its own best. SmallGemm gives a pair the same score in any block, so neither
  // the scores nor the order of equal documents depend on the threads.
  std::vector<std::vector<std::vector<Hit>>> best(host.threads());
  std::vector<std::vector<float>> room(host.threads());
  for (int first = 0; first < queries.rows && k > 0; first += kQueriesInBlock) {
    Phase::Report(first, queries.rows);
    const ConstMatrixView some =
        queries.Rows(first, std::min(kQueriesInBlock, queries.rows - first));
    for (auto& own : best) own.assign(some.rows, {});
    ForEachPart(host, (documents.rows - 1) / kDocumentsInBlock + 1, [&](int part, int worker) {
      const int start = part * kDocumentsInBlock,
                count = std::min(kDocumentsInBlock, documents.rows - start);
      room[worker].resize(static_cast<size_t>(some.rows) * count);
      const MatrixView scores(room[worker].data(), some.rows, count);
      cpu::SmallGemm(
          {.a = some, .b = documents.Rows(start, count), .c = scores, .transpose_b = true});
      for (int row = 0; row < some.rows; ++row)
        KeepBest(scores.Row(row), start, count, k, best[worker][row]);
    });
    for (int row = 0; row < some.rows; ++row) {
      std::vector<Hit> all;
      for (const auto& own : best) all.insert(all.end(), own[row].begin(), own[row].end());
      std::ranges::sort(all, IsBetterHit);
      hits.insert(hits.end(), all.begin(), all.begin() + k);
    }
  }
  return hits;
}

double NdcgOfHits(std::span<const Hit> hits, const std::map<int, double>& grades, int k) {
  std::vector<double> ideal;
  ideal.reserve(grades.size());
  for (const auto& [document, grade] : grades) ideal.push_back(grade);
  std::ranges::sort(ideal, std::greater());
  double found = 0, most = 0;
  for (int place = 0; place < k && place < std::max(std::ssize(hits), std::ssize(ideal)); ++place) {
    const double discount = 1 / std::log2(place + 2);
    if (place < std::ssize(ideal)) most += discount * ideal[place];
    if (place < std::ssize(hits) && grades.contains(hits[place].document))
      found += discount * grades.at(hits[place].document);
  }
  return most > 0 ? found / most : 0;
}

}  // namespace paddle_mini
