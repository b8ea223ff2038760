#include "data/recommender/pair_preprocessor.h"

#include "data/recommender/negative_sampler.h"

namespace paddle_mini {
namespace {

// A row of `rows` for each of `chosen`, and an empty one for -1.
Rows ChosenRows(const Rows& rows, std::span<const int> chosen) {
  Rows out;
  ResetRows(Form::kSparse, rows.width, out);
  for (const int row : chosen) {
    if (row >= 0) {
      AppendRows(rows, {&row, 1}, out);
    } else {
      out.row_starts.push_back(out.row_starts.back());
      ++out.count;
    }
  }
  return out;
}

// The pairs that rankings can be judged by. It counts the others.
Pairs RankablePairs(Pairs pairs, const Rows& excluded, Dataset& data) {
  for (int row = 0; row < data.num_rows; ++row) {
    const int user = pairs.users[row], item = pairs.items[row];
    if (user < 0 || item < 0) {
      ++data.left_out[user < 0 ? LeftOut::kUnknownUser : LeftOut::kUnknownItem];
      data.unscored_rows.push_back(row);
    } else if (std::ranges::binary_search(IdsInRow(excluded, user), item)) {
      ++data.left_out[LeftOut::kRepeatedPair];
      pairs.users[row] = -1;
    }
  }
  data.num_unknown_labels = static_cast<int>(data.unscored_rows.size());
  data.has_known_labels = data.num_unknown_labels < data.num_rows;
  data.notes.AddCount(data.path + ": the metrics leave out ", data.num_unknown_labels, "row",
                      " whose user or item the model cannot score.");
  data.notes.AddCount(data.path + ": the metrics leave out ", data.left_out[LeftOut::kRepeatedPair],
                      "pair",
                      " that the training or validation data has too, since a ranking leaves out "
                      "what its user has had. "
                      "If people choose an item again, give --set=allow_repeats=true.");
  return pairs;
}

}  // namespace

Dataset PairPreprocessor::EncodeTower(int side, Table table) const {
  return TowerPreprocessor(schema_, feeds_, network_, side).Encode(std::move(table));
}

void PairPreprocessor::AddSampler(Rows liked, Pairs pairs,
                                  const std::shared_ptr<const Dataset>& items,
                                  Dataset& data) const {
  const Graph& graph = network_.graph();
  const int slot = network_.node(graph.node(*graph.matcher()).inputs[2].node).slot;
  std::vector<int64_t> popularity = known_.Popularity();
  popularity.resize(items->num_rows);
  data.add_negatives =
      NegativeSampler(feeds_[slot], slot, popularity, std::move(liked), std::move(pairs), items);
}

// A tower that has no weights for each item can rank those that only this table has.
std::optional<Catalog> PairPreprocessor::WithNewItems(const Table& table, Notes& notes) const {
  const IdUse use(feeds_, network_.graph(), 1, known_.items);
  if (use.looks_up) return std::nullopt;
  Catalog found("item", known_.items.table().names, known_.items.by_value());
  found.AddFrom(table, /*skips_empty_ids=*/true);
  const std::vector<int> known_rows = known_.items.RowsOf(found.table());
  std::vector<int> added;
  for (int item = 0; item < found.size(); ++item) {
    if (known_rows[item] < 0 && use.CanScoreNew(found, item)) added.push_back(item);
  }
  if (added.empty()) return std::nullopt;
  notes.AddCount(table.path + ": rankings include ", std::ssize(added), "item",
                 " that only this data has, as they do when `recommend` gets it as --items.");
  Catalog items = known_.items;
  items.AddFrom(found.table().Take(added));
  return items;
}

void PairPreprocessor::PrepareToMeasure(const Table& table, Dataset& data) const {
  const Audience audience(table, known_.users, IdUse(feeds_, network_.graph(), 0, known_.users),
                          /*skips_empty_ids=*/true);
  const std::optional<Catalog> grown = WithNewItems(table, data.notes);
  const Catalog& items = grown ? *grown : known_.items;
  Pairs pairs{audience.users.RowsOf(table), items.RowsOf(table)};
  for (int& user : pairs.users) user = user < 0 || audience.is_stranger[user] ? -1 : user;

  const size_t num_earlier = purpose_ == Purpose::kTesting ? SIZE_MAX : known_.num_trained;
  Rows liked = ChosenRows(known_.pairs.ByUser(known_.users.size(), items.size(), num_earlier),
                          audience.known_rows);
  const Rows excluded = allows_repeats_ ? Pairs().ByUser(liked.count, items.size()) : liked;
  const Rows relevant = RankablePairs(pairs, excluded, data).ByUser(liked.count, items.size());
  std::vector<int> judged;
  for (int user = 0; user < relevant.count; ++user) {
    if (relevant.row_starts[user] < relevant.row_starts[user + 1]) judged.push_back(user);
  }
  const auto encoded_items = std::make_shared<const Dataset>(EncodeTower(1, items.table()));
  data.retrieval = std::make_shared<Retrieval>(
      Retrieval{EncodeTower(0, audience.users.table().Take(judged)), encoded_items,
                ChosenRows(relevant, judged), ChosenRows(excluded, judged)});
  AddSampler(std::move(liked), std::move(pairs), encoded_items, data);
}

void PairPreprocessor::Encode(Table& table, Dataset& data, const CpuDevice& host,
                              bool may_take) const {
  known_.users.JoinTo(table);
  known_.items.JoinTo(table);
  Preprocessor::Encode(table, data, host, may_take);
  if (!needed_[*network_.graph().matcher()]) return;
  if (purpose_ != Purpose::kTraining) return PrepareToMeasure(table, data);
  AddSampler(known_.pairs.ByUser(known_.users.size(), known_.items.size(), known_.num_trained),
             known_.PairsOf(table),
             std::make_shared<const Dataset>(EncodeTower(1, known_.items.table())), data);
}

}  // namespace paddle_mini
