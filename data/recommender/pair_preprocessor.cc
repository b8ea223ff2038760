#include "data/recommender/pair_preprocessor.h"

#include "data/recommender/negative_sampler.h"
#include "data/recommender/user_sample.h"

namespace paddle_mini {
namespace {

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
  data.notes.AddCount(
      data.path + ": the metrics leave out ", data.left_out[LeftOut::kRepeatedPair], "pair",
      " that the training or validation data has too, since a ranking excludes the items that its "
      "user has already seen. If users can repeat an item, give --set=allow_repeats=true.");
  return pairs;
}

// The histories without their last items, which go to `last` for a sample of the users.
Histories WithoutLastItems(const Histories& whole, Pairs& last) {
  constexpr int kUsers = 1024;
  const int users = static_cast<int>(whole.starts.size()) - 1;
  Histories rest;
  for (int user = 0; user < users; ++user) {
    const std::span<const int> own = whole.Of(user);
    const bool is_drawn = own.size() > 1 && Random(user).Below(users) < kUsers;
    rest.AddUser(own.first(is_drawn ? own.size() - 1 : 0));
    if (is_drawn) last.Append({{user}, {own.back()}});
  }
  return rest;
}

Table TableOfPairs(const Pairs& pairs, const Interactions& known, const std::string& path) {
  TextColumn users, items;
  for (const int user : pairs.users) users.Add(known.users.id(user));
  for (const int item : pairs.items) items.Add(known.items.id(item));
  Table table{.path = path, .num_rows = users.size()};
  table.Add(known.users.id_column(), std::move(users));
  table.Add(known.items.id_column(), std::move(items));
  return table;
}

}  // namespace

PairPreprocessor::PairPreprocessor(const DataConfig& config, const Schema& schema,
                                   const FittedFeeds& feeds, const Network& network,
                                   const std::vector<int>& targets, const Interactions& known,
                                   Purpose purpose)
    : Preprocessor(schema, feeds, network, targets),
      known_(known),
      purpose_(purpose),
      allows_repeats_(config.allow_repeats() || purpose == Purpose::kReviewing),
      valid_users_(config.has_valid_users() ? std::optional(config.valid_users()) : std::nullopt),
      history_use_(config, feeds, network) {
  if (std::ranges::none_of(history_use_.nodes, [&](int node) { return needed_[node]; })) return;
  Histories all =
      known.pairs.InOrder(known.users.size(), history_use_.keeps_repeats, NumEarlierPairs());
  histories_ = std::make_shared<const Histories>(
      purpose == Purpose::kReviewing ? WithoutLastItems(all, last_choices_) : std::move(all));
  history_items_ = EncodeForHistories(schema, feeds, network, history_use_, known.items);
  if (std::ranges::count(columns_, known.users.id_column()) == 0)
    columns_.insert(columns_.begin(), known.users.id_column());
}

// Testing comes after validation, and so knows its pairs too.
size_t PairPreprocessor::NumEarlierPairs() const {
  return purpose_ >= Purpose::kMonitoring ? SIZE_MAX : known_.num_trained;
}

std::shared_ptr<HistorySamples> PairPreprocessor::NewSamples() const {
  return std::make_shared<HistorySamples>(history_use_, history_items_, histories_);
}

std::shared_ptr<HistorySamples> PairPreprocessor::SampleForEachRow(
    std::span<const int> known_users) const {
  std::shared_ptr<HistorySamples> samples = NewSamples();
  for (int row = 0; row < std::ssize(known_users); ++row) samples->Add(known_users[row], {&row, 1});
  return samples;
}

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
  // A tower that sees the history can learn which of its items come again.
  if (histories_ && allows_repeats_) liked = Pairs().ByUser(liked.count, liked.width);
  data.add_negatives = NegativeSampler(feeds_[slot], slot, popularity, std::move(liked),
                                       std::move(pairs), items, histories_ != nullptr);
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

// False if it keeps them all.
bool PairPreprocessor::KeepSomeUsers(Table& table) const {
  // Their least work takes about a hundredth of a second, and a quarter of one.
  constexpr Allowance kOfValidation{0.5, 2e9}, kOfTest{0.15, 5e10};
  const bool validates = purpose_ == Purpose::kValidation;
  if ((!validates && purpose_ != Purpose::kMonitoring) || valid_users_ == 0) return false;
  Catalog users = known_.users.Blank();
  users.AddFrom(table, /*skips_empty_ids=*/true);
  const int count = valid_users_.value_or(UsersQuickToMeasure(
      network_, known_, history_use_, table.num_rows / std::max(users.size(), 1) + 1,
      validates ? kOfValidation : kOfTest));
  if (count >= users.size() || count < 0) return false;
  table = SampleUsers(table, users, count);
  table.notes.Add(Cat(table.path, ": to save time, ",
                      validates ? "validation" : "the test after each pass", " measures ", count,
                      " of its ", users.size(), " users, the same ones each time. ",
                      validates ? "" : "The final model is tested on all of them. ",
                      "--set=valid_users=0 always measures all users."));
  return true;
}

void PairPreprocessor::PrepareToTrain(const Table& table, Dataset& data) const {
  if (histories_) {
    const std::shared_ptr<HistorySamples> samples = NewSamples();
    samples->AddForTraining(static_cast<int>(known_.num_trained) - table.num_rows);
    if (samples->sizes().samples == 0) {
      Fail(table.path,
           ": no user has two different items to train on, so a history has nothing to learn "
           "from. Check user_column and item_column, or hold out fewer rows.");
    }
    data.samples = samples;
  }
  AddSampler(known_.pairs.ByUser(known_.users.size(), known_.items.size(), known_.num_trained),
             known_.PairsOf(table),
             std::make_shared<const Dataset>(EncodeTower(1, known_.items.table())), data);
}

void PairPreprocessor::PrepareToMeasure(const Table& table, Dataset& data) const {
  Audience audience(table, known_.users, IdUse(feeds_, network_.graph(), 0, known_.users),
                    /*skips_empty_ids=*/true);
  const std::vector<int>& known_rows = audience.known_rows;
  for (int user = 0; histories_ && user < audience.users.size(); ++user)
    audience.KnowByHistory(user, !histories_->Of(known_rows[user]).empty(), history_use_);
  const std::optional<Catalog> grown = WithNewItems(table, data.notes);
  const Catalog& items = grown ? *grown : known_.items;
  Pairs pairs{audience.users.RowsOf(table), items.RowsOf(table)};
  for (int& user : pairs.users) user = user < 0 || audience.is_unknown[user] ? -1 : user;

  Rows liked = ChosenRows(known_.pairs.ByUser(known_.users.size(), items.size(), NumEarlierPairs()),
                          known_rows);
  const Rows excluded = allows_repeats_ ? Pairs().ByUser(liked.count, items.size()) : liked;
  const Rows relevant = RankablePairs(pairs, excluded, data).ByUser(liked.count, items.size());
  std::vector<int> judged, known_judged;
  for (int user = 0; user < relevant.count; ++user) {
    if (IdsInRow(relevant, user).empty()) continue;
    judged.push_back(user);
    data.sample_names.push_back(audience.users.id(user));
    known_judged.push_back(known_rows[user]);
  }
  Dataset users = EncodeTower(0, audience.users.table().Take(judged));
  if (histories_) {
    users.samples = SampleForEachRow(known_judged);
    const Histories rows = pairs.InOrder(liked.count, /*keeps_repeats=*/true);
    const std::shared_ptr<HistorySamples> samples = NewSamples();
    for (int user = 0; user < liked.count; ++user) {
      if (const size_t count = rows.Of(user).size(); count > 0)
        samples->Add(known_rows[user], {&rows.places[rows.starts[user]], count});
    }
    data.samples = samples;
  }
  const auto encoded_items = std::make_shared<const Dataset>(EncodeTower(1, items.table()));
  data.retrieval = std::make_shared<Retrieval>(Retrieval{
      std::move(users), encoded_items, ChosenRows(relevant, judged), ChosenRows(excluded, judged)});
  AddSampler(std::move(liked), std::move(pairs), encoded_items, data);
}

void PairPreprocessor::Encode(Table& table, Dataset& data, const CpuDevice& host,
                              bool may_take) const {
  const Graph& graph = network_.graph();
  const int cost = *graph.matcher();
  if (histories_ && purpose_ == Purpose::kReviewing)
    table = TableOfPairs(last_choices_, known_, table.path);
  data.has_some_users = KeepSomeUsers(table);
  for (const Catalog* side : {&known_.users, &known_.items}) {
    // One tower alone needs nothing of the other's.
    const auto is_read = [&](const std::string& name) {
      return std::ranges::count(columns_, name);
    };
    if (needed_[cost] || std::ranges::any_of(side->table().names, is_read)) side->JoinTo(table);
  }
  if (histories_) table.queries.clear();
  Preprocessor::Encode(table, data, host, may_take);
  if (needed_[cost])
    return purpose_ == Purpose::kTraining ? PrepareToTrain(table, data)
                                          : PrepareToMeasure(table, data);
  if (!histories_) return;
  const std::vector<int> users = known_.users.RowsOf(table);
  data.samples = SampleForEachRow(users);
  const int64_t num_unknown_users = std::ranges::count(users, -1);
  data.num_surprises += num_unknown_users;
  if (data.takes_notes) {
    data.notes.AddCount(table.path + ": in ", num_unknown_users, "row",
                        " the user was unseen in training, and so has no history. `recommend` "
                        "takes one with --history.");
  }
}

}  // namespace paddle_mini
