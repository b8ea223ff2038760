#include "model/recommendation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/dense.h"
#include "model/item_scorer.h"

namespace paddle_mini {
namespace {

const Interactions& InteractionsOf(const Model& model) {
  if (!model.interactions)
    Fail(model.config.source.At(),
         "it is no recommender, as it has no sampled cost. Use `predict`.");
  return *model.interactions;
}

bool HasSideFeatures(const Table& users, int row) {
  return std::any_of(users.columns.begin() + 1, users.columns.end(), [&](const Column& column) {
    return !std::get<TextColumn>(column)[row].empty();
  });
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
      by_popularity_(counts_.size()) {
  if (new_items) items_.AddFrom(*new_items);
  ItemScorer(model.network, model.weights, host)
      .EmbedItems(
          TowerPreprocessor(model.schema, model.feeds, model.network, 1).Encode(items_.table()),
          item_vectors_);
  std::iota(by_popularity_.begin(), by_popularity_.end(), 0);
  std::ranges::stable_sort(by_popularity_, std::greater(), [&](int item) { return counts_[item]; });
}

void Recommender::VisitPopular(const std::string& user, int count, std::span<const int> excluded,
                               const Visit& visit) const {
  for (auto item = by_popularity_.begin(); count > 0 && item != by_popularity_.end(); ++item) {
    if (std::ranges::binary_search(excluded, *item)) continue;
    visit(user, items_.id(*item),
          static_cast<float>(counts_[*item]) / static_cast<float>(known_.num_trained));
    --count;
  }
}

Recommender::Remarks Recommender::Recommend(Table table, const std::optional<Table>& excluded_pairs,
                                            int top_k, const Visit& visit) const {
  Catalog users("user", known_.users.table().names, known_.users.by_value());
  known_.users.JoinTo(table);
  users.AddFrom(table);
  const Pairs pairs = excluded_pairs
                          ? Pairs{users.RowsOf(*excluded_pairs), items_.RowsOf(*excluded_pairs)}
                          : Pairs();
  const Rows excluded = pairs.ByUser(users.size(), items_.size());

  const std::vector<int> known_rows = known_.users.RowsOf(users.table());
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
      if (known_rows[user] < 0 && !HasSideFeatures(users.table(), user)) {
        ++strangers;
        const auto own = std::span(excluded.ids)
                             .first(excluded.row_starts[user + 1])
                             .subspan(excluded.row_starts[user]);
        VisitPopular(users.id(user), k, own, visit);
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
  if (strangers < users.size() && users.table().columns.size() > 1)
    remarks.notes.Merge(encoded.notes);
  return remarks;
}

}  // namespace paddle_mini
