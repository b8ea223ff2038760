#include "model/recommendation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/dense.h"
#include "model/item_scorer.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

const Interactions& InteractionsOf(const Model& model) {
  if (!model.interactions)
    Fail(model.config.source.At(),
         "it is no recommender, as it has no sampled cost. Use `predict`.");
  return *model.interactions;
}

}  // namespace

Recommender::Recommender(const Model& model, const std::optional<Table>& new_items, CpuDevice& host)
    : model_(model),
      known_(InteractionsOf(model)),
      host_(host),
      user_tower_(TowerPreprocessor(model.schema, model.feeds, model.network, 0)),
      items_(known_.items),
      item_vectors_(model.network.device()),
      counts_(known_.Popularity()),
      total_count_(std::accumulate(counts_.begin(), counts_.end(), int64_t{0})),
      by_popularity_(known_.ByPopularity()) {
  const Phase phase("encoding the items");
  if (new_items) items_.AddFrom(*new_items);
  ItemScorer(model.network, model.weights, host)
      .EmbedItems(
          TowerPreprocessor(model.schema, model.feeds, model.network, 1).Encode(items_.table()),
          item_vectors_);
}

void Recommender::VisitPopular(const std::string& user, int count, std::span<const int> excluded,
                               const Visit& visit) const {
  for (auto item = by_popularity_.begin(); count > 0 && item != by_popularity_.end(); ++item) {
    if (std::ranges::binary_search(excluded, *item)) continue;
    visit(user, items_.id(*item),
          static_cast<float>(counts_[*item]) / static_cast<float>(total_count_));
    --count;
  }
}

Recommender::Remarks Recommender::Recommend(Table table, const std::optional<Table>& excluded_pairs,
                                            int top_k, const Visit& visit) const {
  const Phase phase("ranking");
  known_.users.JoinTo(table);
  const Audience audience(table, known_.users,
                          IdUse(model_.feeds, model_.network.graph(), 0, known_.users),
                          /*skips_empty_ids=*/false);
  const Catalog& users = audience.users;
  const Pairs pairs = excluded_pairs
                          ? Pairs{users.RowsOf(*excluded_pairs), items_.RowsOf(*excluded_pairs)}
                          : Pairs();
  const Rows excluded = pairs.ByUser(users.size(), items_.size());

  int strangers = 0;
  const int k = std::min(top_k, items_.size());
  const Network& network = model_.network;
  Array<int> best(network.device());
  Matrix best_scores(network.device());
  const auto emit = [&](int first, ConstMatrixView scores) {
    TopK(network.device(), scores, best.Resize(scores.rows, k), best_scores.Resize(scores.rows, k));
    const std::vector<int> ids = Download(best);
    const std::vector<float> values = Download(best_scores);
    for (int user = first; user < first + scores.rows; ++user) {
      if (audience.is_stranger[user]) {
        ++strangers;
        VisitPopular(users.id(user), k, IdsInRow(excluded, user), visit);
        continue;
      }
      for (int i = (user - first) * k; i < (user - first + 1) * k && values[i] != -INFINITY; ++i)
        visit(users.id(user), items_.id(ids[i]), values[i]);
    }
  };
  Table distinct = users.table();
  distinct.path = table.path;
  const Dataset encoded = user_tower_.Encode(std::move(distinct));
  ItemScorer(network, model_.weights, host_).Score(encoded, item_vectors_.view(), excluded, emit);

  Remarks remarks{table.notes, std::max<int64_t>(encoded.num_surprises, strangers)};
  if (excluded_pairs) {
    remarks.notes.AddCount(excluded_pairs->path + ": ", std::ranges::count(pairs.items, -1), "row",
                           " named an item that the model does not have, and so left nothing out.");
  }
  remarks.notes.AddCount(table.path + ": ", strangers, "user",
                         " that training never saw got the most popular items.");
  if (strangers < users.size() && (strangers == 0 || users.table().columns.size() > 1))
    remarks.notes.Merge(encoded.notes);
  return remarks;
}

}  // namespace paddle_mini
