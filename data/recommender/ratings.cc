#include "data/recommender/ratings.h"

#include "data/typed_columns.h"

namespace paddle_mini {

std::optional<std::vector<int>> LikedRows(const DataConfig& config, const Table& table) {
  const std::optional<int> column = table.IndexOf(config.rating_column());
  if (!config.has_min_rating() || !column) return std::nullopt;
  ColumnSchema type;
  type.set_type(ColumnSchema::NUMBER);
  const NumberColumn ratings = ColumnRef{table, table.names[*column], "min_rating"}.Numbers(
      type, 0, "Give each row a number, or name another rating_column.");
  std::vector<int> liked;
  for (int row = 0; row < table.num_rows; ++row) {
    // A rating of 3.7 that came as a 32-bit number still reaches 3.7.
    if (static_cast<float>(ratings(row)) >= static_cast<float>(config.min_rating()))
      liked.push_back(row);
  }
  return std::ssize(liked) < table.num_rows ? std::optional(liked) : std::nullopt;
}

void DropLowRatings(const DataConfig& config, Table& table) {
  const std::optional<std::vector<int>> liked = LikedRows(config, table);
  if (!liked) return;
  if (liked->empty()) {
    Fail(table.path, ": no row has a ", Quote(config.rating_column()), " of ", config.min_rating(),
         " or more. Lower min_rating, or check rating_column.");
  }
  Table rest = table.Take(*liked);
  rest.notes = std::move(table.notes);
  rest.notes.AddCount(table.path + ": left out ", table.num_rows - rest.num_rows, "row",
                      Cat(" not rated ", config.min_rating(), " or more."));
  table = std::move(rest);
}

}  // namespace paddle_mini
