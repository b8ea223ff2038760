#include "model/recommendation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/recommender/ratings.h"
#include "math/dense.h"
#include "math/sparse.h"
#include "model/search/best_lists.h"
#include "model/tower_vectors.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

const Interactions& InteractionsOf(const Model& model) {
  if (!model.interactions)
    Fail(model.config.source.At(),
         "it is not a recommender, as it has no sampled cost. Use `predict`.");
  return *model.interactions;
}

Catalog WithItems(Catalog items, const std::optional<Table>& more) {
  if (more) items.AddFrom(*more);
  return items;
}

Matrix InverseLengths(const Matrix& vectors) {
  Matrix inverses(vectors.device(), vectors.rows(), 1);
  RowDots(vectors.device(), 1, vectors.view(), vectors.view(), inverses.view());
  std::vector<float> values = Download(inverses);
  for (float& value : values) value = value > 0 ? 1 / std::sqrt(value) : 0;
  inverses.Upload(values);
  return inverses;
}

// An id of -1 gives zeros.
Matrix PickRows(const Matrix& from, std::span<const int> rows) {
  const auto count = static_cast<int>(rows.size());
  Array<int> ids(from.device());
  Matrix picked(from.device(), count, from.cols());
  PutProduct(from.device(), {count, from.rows(), count, ids.Upload(rows).data}, from.view(),
             {picked.view(), false});
  return picked;
}

// The rows' ids as places in a list of items, without those that are not in it.
Rows PlacesIn(const std::vector<int>& items, const Rows& rows) {
  Rows places{.form = Form::kSparse, .count = rows.count, .row_starts = {0}};
  for (int row = 0; row < rows.count; ++row) {
    for (const int item : IdsInRow(rows, row)) {
      const auto found = std::ranges::lower_bound(items, item);
      if (found != items.end() && *found == item)
        places.ids.push_back(static_cast<int>(found - items.begin()));
    }
    places.row_starts.push_back(static_cast<int>(places.ids.size()));
  }
  return places;
}

void CountUnknown(const Table& table, std::span<const int> items, std::string_view fate,
                  Recommender::Remarks& remarks) {
  const int64_t count = std::ranges::count(items, -1);
  remarks.num_surprises += count;
  remarks.notes.Merge(table.notes);
  remarks.notes.AddCount(table.path + ": ", count, "row",
                         Cat(" named an item that the model does not have, and so ", fate, "."));
}

}  // namespace

Recommender::Recommender(const Model& model, const std::optional<Table>& new_items, CpuDevice& host)
    : model_(model),
      known_(InteractionsOf(model)),
      host_(host),
      user_tower_(TowerPreprocessor(model.schema, model.feeds, model.network, 0)),
      id_use_(model.feeds, model.network.graph(), 0, known_.users),
      history_use_(model.config.proto.data_config(), model.feeds, model.network),
      items_(WithItems(known_.items, new_items)),
      counts_(known_.Popularity()),
      total_count_(std::accumulate(counts_.begin(), counts_.end(), int64_t{0})),
      all_(AllCandidates()) {
  if (!history_use_) return;
  histories_ = known_.pairs.InOrder(known_.users.size(), history_use_.keeps_repeats);
  history_items_ =
      EncodeForHistories(model.schema, model.feeds, model.network, history_use_, items_);
}

Recommender::Candidates Recommender::AllCandidates() const {
  const Phase phase("encoding the items");
  const Dataset encoded =
      TowerPreprocessor(model_.schema, model_.feeds, model_.network, 1).Encode(items_.table());
  Matrix vectors = TowerVectors(model_.network, model_.weights, 1, encoded, host_);
  Matrix inverse_lengths = InverseLengths(vectors);
  std::vector<int> items(items_.size());
  std::iota(items.begin(), items.end(), 0);
  return {std::move(items), known_.ByPopularity(), std::move(vectors), std::move(inverse_lengths)};
}

Recommender::Choices Recommender::ReadHistory(const Table& pairs, Remarks& remarks) const {
  Catalog users = known_.users.Blank();
  users.AddFrom(pairs);
  Pairs own{users.RowsOf(pairs), items_.RowsOf(pairs)};
  CountUnknown(pairs, own.items, "had no effect", remarks);
  Rows items = own.ByUser(users.size(), items_.size());
  if (history_use_) own.times = TimesIfAny(pairs, model_.schema);
  if (own.times.empty() && !known_.pairs.times.empty() && pairs.names.size() > 2) {
    remarks.notes.Add(Cat(pairs.path, ": it has no column ",
                          Quote(model_.schema.ColumnOf(ColumnSchema::ORDER)),
                          ", so each user's last row is taken as the latest."));
  }
  if (const auto liked = LikedRows(model_.config.proto.data_config(), pairs)) {
    const std::vector<int> all = std::exchange(own.items, std::vector(pairs.num_rows, -1));
    for (const int row : *liked) own.items[row] = all[row];
  }
  Histories histories = own.InOrder(users.size(), history_use_.keeps_repeats);
  return {std::move(users), std::move(items), std::move(histories)};
}

Recommender::Choices Recommender::ReadExcluded(const Table& pairs, Remarks& remarks) const {
  Catalog users = known_.users.Blank();
  users.AddFrom(pairs, /*skips_empty_ids=*/true);
  const Pairs own{users.RowsOf(pairs), items_.RowsOf(pairs)};
  const int64_t surprises = remarks.num_surprises;
  CountUnknown(pairs, own.items, "excluded nothing", remarks);
  remarks.num_surprises = surprises;  // They do not affect any answer.
  Rows items = own.ByUser(users.size(), items_.size());
  return {std::move(users), std::move(items), {}};
}

Recommender::Candidates Recommender::ReadCandidates(const Table& items, Remarks& remarks) const {
  std::vector<int> rows = items_.RowsOf(items);
  CountUnknown(items, rows, "cannot be recommended", remarks);
  std::erase(rows, -1);
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  std::vector<int> popular(rows.begin(), std::ranges::lower_bound(rows, known_.items.size()));
  std::ranges::stable_sort(popular, std::greater(), [&](int item) { return counts_[item]; });
  return {rows, std::move(popular), PickRows(all_.vectors, rows),
          PickRows(all_.inverse_lengths, rows)};
}

Histories Recommender::HistoriesOf(const Audience& audience, const Choices* given) const {
  const int count = audience.users.size();
  const std::vector<int> rows =
      given ? given->users.RowsOf(audience.users.table()) : std::vector(count, -1);
  Histories histories;
  for (int user = 0; user < count; ++user) {
    histories.AddUser(rows[user] >= 0
                          ? given->histories.Of(rows[user])
                          : histories_.Of(history_use_ ? audience.known_rows[user] : -1));
  }
  return histories;
}

Rows Recommender::ExcludedOf(const Catalog& users, const Request& request) const {
  Pairs pairs;
  for (const Choices* choices : {request.history, request.excluded}) {
    if (choices == nullptr) continue;
    const Rows own = ChosenRows(choices->items, choices->users.RowsOf(users.table()));
    pairs.items.insert(pairs.items.end(), own.ids.begin(), own.ids.end());
    for (int user = 0; user < own.count; ++user)
      pairs.users.insert(pairs.users.end(), IdsInRow(own, user).size(), user);
  }
  return pairs.ByUser(users.size(), items_.size());
}

void Recommender::AverageHistories(const Histories& histories, Audience& audience,
                                   Matrix& vectors) const {
  const float scale = model_.network.As<Matcher>(*model_.network.graph().matcher())->scale();
  Rows shares{.form = Form::kSparse, .count = vectors.rows(), .row_starts = {0}};
  std::vector<float> kept(vectors.rows(), 1);
  for (int user = 0; user < vectors.rows(); ++user) {
    if (const std::span<const int> own = histories.Of(user);
        audience.is_unknown[user] && !own.empty()) {
      shares.ids.insert(shares.ids.end(), own.begin(), own.end());
      shares.values.resize(shares.ids.size(), scale / static_cast<float>(own.size()));
      audience.is_unknown[user] = false;
      kept[user] = 0;
    }
    shares.row_starts.push_back(static_cast<int>(shares.ids.size()));
  }
  Device& device = vectors.device();
  PutScaledRows(device, Matrix(device).Upload(kept), vectors.view(), {vectors.view(), false});
  PutProduct(device, PlacedRows(device).Place(shares), all_.vectors.view(), {vectors.view(), true});
}

// It also decides which users are unknown to the model.
Matrix Recommender::UserVectors(const Table& table, const Request& request, Audience& audience,
                                Remarks& remarks) const {
  const Catalog& users = audience.users;
  Table distinct = users.table();
  distinct.path = table.path;
  Dataset encoded = user_tower_.Encode(std::move(distinct));
  const int64_t new_ids = std::ranges::count(audience.is_unknown, true);
  const auto histories = std::make_shared<const Histories>(HistoriesOf(audience, request.history));
  if (history_use_) {
    const auto samples = std::make_shared<HistorySamples>(history_use_, history_items_, histories);
    for (int user = 0; user < users.size(); ++user) {
      samples->Add(user, {&user, 1});
      audience.KnowByHistory(user, !histories->Of(user).empty(), history_use_);
    }
    encoded.samples = samples;
  }
  Matrix vectors = TowerVectors(model_.network, model_.weights, 0, encoded, host_);
  if (!history_use_ && request.history) AverageHistories(*histories, audience, vectors);

  const int64_t num_unknown_users = std::ranges::count(audience.is_unknown, true);
  remarks.num_surprises +=
      std::max(encoded.num_surprises - (new_ids - num_unknown_users), num_unknown_users);
  remarks.notes.AddCount(table.path + ": ", num_unknown_users, "user",
                         request.history ? " with no known item got the most popular items."
                                         : " that training never saw got the most popular items.");
  if (new_ids < users.size() && (new_ids == 0 || users.table().columns.size() > 1))
    remarks.notes.Merge(encoded.notes);
  return vectors;
}

// Calls take(query, its best items, their scores) for each query in turn.
void Recommender::Rank(
    ConstMatrixView queries, bool by_cosine, const Rows& excluded, const Request& request,
    const std::function<void(int, std::span<const int>, const float*)>& take) const {
  const Candidates& from = request.only ? *request.only : all_;
  Device& device = model_.network.device();
  PlacedRows placed(device);
  const DotSearch search{
      queries, from.vectors.view(),
      request.only ? placed.Place(PlacesIn(from.items, excluded)) : placed.Place(excluded),
      by_cosine ? from.inverse_lengths.view() : ConstMatrixView()};
  std::vector<int> items;
  ForBestLists(device, search, std::min(request.top_k, from.vectors.rows()),
               [&](const BestLists& best) {
                 for (int row = 0; row < best.ids.rows; ++row) {
                   items.clear();
                   for (int place = 0; place < best.LengthOf(row); ++place)
                     items.push_back(from.items[best.ids(row, place)]);
                   take(best.first + row, items, best.scores.Row(row));
                 }
               });
}

void Recommender::VisitPopular(const std::string& user, std::span<const int> excluded,
                               const Request& request, const Visit& visit) const {
  int left = request.top_k;
  for (const int item : (request.only ? *request.only : all_).by_popularity) {
    if (std::ranges::binary_search(excluded, item)) continue;
    if (left-- == 0) return;
    visit(user, items_.id(item),
          static_cast<float>(counts_[item]) / static_cast<float>(total_count_));
  }
}

void Recommender::Recommend(Table table, const Request& request, const Visit& visit,
                            Remarks& remarks) const {
  remarks.notes.Merge(table.notes);
  known_.users.JoinTo(table);
  Audience audience(table, known_.users, id_use_, /*skips_empty_ids=*/false);
  const Catalog& users = audience.users;
  const Matrix vectors = UserVectors(table, request, audience, remarks);
  const Rows excluded = ExcludedOf(users, request);
  Rank(vectors.view(), /*by_cosine=*/false, excluded, request,
       [&](int user, std::span<const int> items, const float* scores) {
         if (audience.is_unknown[user])
           return VisitPopular(users.id(user), IdsInRow(excluded, user), request, visit);
         for (const int item : items) visit(users.id(user), items_.id(item), *scores++);
       });
}

void Recommender::Similar(const Table& table, const Request& request, const Visit& visit,
                          Remarks& remarks) const {
  Catalog asked = items_.Blank();
  asked.AddFrom(table);
  std::vector<int> rows = items_.RowsOf(asked.table());
  const Matrix factors = PickRows(all_.inverse_lengths, rows);
  // A new item that the tower can make nothing of has no direction.
  const std::vector<float> on_host = Download(factors);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = on_host[i] > 0 ? rows[i] : -1;
  CountUnknown(table, rows, "got no answer", remarks);
  Matrix queries = PickRows(all_.vectors, rows);
  PutScaledRows(queries.device(), factors.view(), queries.view(), {queries.view(), false});
  Pairs themselves{std::vector<int>(rows.size()), rows};
  std::iota(themselves.users.begin(), themselves.users.end(), 0);
  Rank(queries.view(), /*by_cosine=*/true, themselves.ByUser(asked.size(), items_.size()), request,
       [&](int query, std::span<const int> items, const float* scores) {
         if (rows[query] < 0) return;
         for (const int item : items) visit(asked.id(query), items_.id(item), *scores++);
       });
}

}  // namespace paddle_mini
