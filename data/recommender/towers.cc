#include "data/recommender/towers.h"

namespace paddle_mini {

Preprocessor TowerPreprocessor(const Schema& schema, const FittedFeeds& feeds,
                               const Network& network, int side) {
  const Graph& graph = network.graph();
  return {schema, feeds, network, {graph.node(*graph.matcher()).inputs[side].node}};
}

std::shared_ptr<const Dataset> EncodeForHistories(const Schema& schema, const FittedFeeds& feeds,
                                                  const Network& network, const HistoryUse& use,
                                                  const Catalog& items) {
  return std::make_shared<const Dataset>(
      Preprocessor(schema, feeds, network, use.nodes, /*are_items=*/true).Encode(items.table()));
}

IdUse::IdUse(const FittedFeeds& feeds, const Graph& graph, int side, const Catalog& known) {
  const std::vector<bool> tower = graph.Tower(side);
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (tower[graph.data_nodes()[i]] &&
        std::ranges::count(feeds[i].column(), known.table().names[0]) > 0)
      (EncoderOf(feeds[i]).reads == EncoderSpec::Reads::kNames ? looks_up : reads) = true;
  }
}

bool IdUse::CanScoreNew(const Catalog& catalog, int row) const {
  const std::vector<Column>& columns = catalog.table().columns;
  return reads || std::any_of(columns.begin() + 1, columns.end(), [&](const Column& column) {
           return !std::get<TextColumn>(column)[row].empty();
         });
}

Audience::Audience(const Table& table, const Catalog& known, IdUse use, bool skips_empty_ids)
    : users("user", known.table().names, known.by_value()), id_use_(use) {
  users.AddFrom(table, skips_empty_ids);
  known_rows = known.RowsOf(users.table());
  for (int user = 0; user < users.size(); ++user)
    is_unknown.push_back(known_rows[user] < 0 && !use.CanScoreNew(users, user));
}

void Audience::KnowByHistory(int user, bool has_history, const HistoryUse& use) {
  is_unknown[user] = !has_history && (use.predicts_each_step || !id_use_.CanScoreNew(users, user));
}

}  // namespace paddle_mini
