#include "trainer/eval/rankings.h"

#include "model/search/best_lists.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// Adds a row of where the relevant items are in one user's list, which has one place more than any
// metric looks at. An item that ties with that last one may be behind others that are not listed.
void AddPlaces(const BestLists& best, int row, std::span<const int> relevant, bool is_cut,
               Rows& places) {
  const int length = best.LengthOf(row), unlisted = best.ids.cols;
  const float bar = is_cut ? best.scores(row, unlisted - 1) : -INFINITY;
  for (int place = 0; place < length && best.scores(row, place) > bar; ++place) {
    if (std::ranges::binary_search(relevant, best.ids(row, place))) places.ids.push_back(place);
  }
  places.ids.resize(places.row_starts.back() + relevant.size(), unlisted);
  places.row_starts.push_back(static_cast<int>(places.ids.size()));
}

void JudgeBestItems(Device& device, const DotSearch& search, const Rows& relevant,
                    std::span<Evaluator* const> evaluators, Share share) {
  const int num_items = search.candidates.rows;
  int depth = 0;
  for (const Evaluator* evaluator : evaluators) depth = std::max(depth, evaluator->ranking_depth());
  const int k = std::min(depth, num_items - 1) + 1;
  Matrix scores(device);
  PlacedRows placed(device);
  const auto judge = [&](const BestLists& best) {
    Rows places{.form = Form::kSparse, .width = k + 1, .count = best.ids.rows, .row_starts = {0}};
    std::vector<float> values;
    for (int row = 0; row < best.ids.rows; ++row) {
      AddPlaces(best, row, IdsInRow(relevant, best.first + row), k < num_items, places);
      values.insert(values.end(), best.scores.Row(row), best.scores.Row(row) + k);
      values.push_back(-INFINITY);
      for (Evaluator* evaluator : evaluators) {
        const int length = std::min(best.LengthOf(row), evaluator->ranking_depth());
        evaluator->AddBestItems({best.ids.Row(row), static_cast<size_t>(length)}, num_items);
      }
    }
    scores.Resize(places.count, k + 1);
    scores.Upload(values);
    const SparseView found = placed.Place(places);
    for (Evaluator* evaluator : evaluators) evaluator->AddRankings(scores.view(), found);
  };
  ForBestLists(device, search, k, judge, share);
}

void JudgeAllScores(Device& device, const DotSearch& search, const Rows& relevant,
                    std::span<Evaluator* const> evaluators, Share share) {
  // The CPU's scores should stay near its cache. A GPU needs many users at once to be kept busy.
  const size_t most_scores =
      device.is_host() ? 1 << 23 : std::min<size_t>(1 << 27, device.MemoryBytes() / 128);
  const int users = search.queries.rows, items = search.candidates.rows;
  const int step = std::max(static_cast<int>(most_scores) / items, 1);
  Matrix scores(device);
  PlacedRows placed(device);
  const SparseView all = placed.Place(relevant);
  for (int64_t next = int64_t{share.index} * step; next < users; next += share.count * step) {
    const auto first = static_cast<int>(next);
    Phase::Report(first, users);
    const int count = std::min(step, users - first);
    AllDots(device, search.Rows(first, count), scores.Resize(count, items));
    for (Evaluator* evaluator : evaluators)
      evaluator->AddRankings(scores.view(),
                             {.rows = count, .ids = all.ids, .row_starts = all.row_starts + first});
  }
}

}  // namespace

void JudgeRankings(const Matrix& users, const Matrix& items, const Retrieval& retrieval,
                   Meter& meter, Share share) {
  Device& device = users.device();
  PlacedRows excluded(device);
  const DotSearch search{users.view(), items.view(), excluded.Place(retrieval.excluded)};
  std::vector<Evaluator*> shallow, deep;
  for (const auto& evaluator : meter.evaluators())
    (evaluator->ranking_depth() > 0 ? shallow : deep).push_back(evaluator.get());
  if (!shallow.empty()) JudgeBestItems(device, search, retrieval.relevant, shallow, share);
  if (!deep.empty()) JudgeAllScores(device, search, retrieval.relevant, deep, share);
}

}  // namespace paddle_mini
