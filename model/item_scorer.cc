#include "model/item_scorer.h"

#include <algorithm>
#include <cmath>

#include "math/dense.h"
#include "math/sparse.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

ItemScorer::ItemScorer(const Network& network, const Weights& weights, CpuDevice& host)
    : host_(host),
      matcher_(*network.graph().matcher()),
      user_tower_(network, weights, {.targets = {network.graph().node(matcher_).inputs[0].node}}),
      item_tower_(network, weights, {.targets = {network.graph().node(matcher_).inputs[1].node}}),
      users_(network.device()),
      items_(network.device()),
      scores_(network.device()),
      excluded_ids_(network.device()),
      excluded_starts_(network.device()) {}

void ItemScorer::Embed(int side, const Dataset& data, float factor, Matrix& vectors) {
  constexpr int kRows = 1024;
  Workspace& tower = side == 0 ? user_tower_ : item_tower_;
  const int node = tower.network().graph().node(matcher_).inputs[side].node;
  vectors.Resize(data.num_rows, tower.network().node(node).shape.width);
  Batcher batches(data, /*whole_queries=*/false, kRows, host_);
  for (int i = 0; i < batches.num_batches(); ++i) {
    Phase::Report(i, batches.num_batches());
    tower.Load(batches.Get(i).feed);
    tower.Forward();
    const ConstMatrixView part = tower.output(node).value;
    PutScaled(vectors.device(), factor, part, {vectors.view().Rows(i * kRows, part.rows), false});
  }
}

void ItemScorer::Score(const Dataset& users, const Dataset& items, const Rows& excluded,
                       const Visit& visit, Share share) {
  EmbedItems(items, items_);
  Score(users, items_.view(), excluded, visit, share);
}

void ItemScorer::Score(const Dataset& users, ConstMatrixView items, const Rows& excluded,
                       const Visit& visit, Share share) {
  if (users.num_rows == 0) return;
  Device& device = scores_.device();
  Embed(0, users, user_tower_.network().As<Matcher>(matcher_)->scale(), users_);
  excluded_ids_.Upload(excluded.ids);
  excluded_starts_.Upload(excluded.row_starts);
  // The CPU's scores should stay in its cache. A GPU needs many users at once to be kept busy.
  const size_t most_scores =
      device.is_host() ? 1 << 21 : std::min<size_t>(1 << 27, device.MemoryBytes() / 128);
  const int step = std::max(static_cast<int>(most_scores) / items.rows, 1);
  for (int first = share.index * step; first < users.num_rows; first += share.count * step) {
    Phase::Report(first, users.num_rows);
    const MatrixView scores = scores_.Resize(std::min(step, users.num_rows - first), items.rows);
    device.Multiply({.a = users_.view().Rows(first, scores.rows),
                     .b = items,
                     .c = scores,
                     .transpose_b = true});
    SetEntries(device,
               {.rows = scores.rows,
                .ids = excluded_ids_.data(),
                .row_starts = excluded_starts_.data() + first},
               -INFINITY, scores);
    visit(first, scores);
  }
}

}  // namespace paddle_mini
