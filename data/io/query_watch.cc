#include "data/io/query_watch.h"

#include "data/typed_columns.h"

namespace paddle_mini {

void QueryWatch::Add(const Table& piece) {
  constexpr size_t kMostFollowed = 1 << 16;
  const std::string column = piece.query_column.empty() ? "qid" : piece.query_column;
  if (piece.queries.empty() || !piece.IndexOf(column)) return;
  const MaybeBorrowed<TextColumn> cells = ColumnRef{piece, column, ""}.Text();
  const TextColumn& qids = *cells;
  for (int row = 0; row < piece.num_rows; ++row) {
    if (row > 0 && piece.queries[row] == piece.queries[row - 1]) continue;
    const size_t hash = std::hash<std::string_view>()(qids[row]);
    if ((row > 0 && piece.queries[row] < piece.queries[row - 1]) ||
        ((hash & mask_) == 0 && !earlier_.insert(hash).second)) {
      Fail(piece.At(row), "query ", Quote(qids[row]),
           " began earlier, and another came in between. Data that is streamed needs each query's "
           "rows together: sort the file by ",
           column, ", or load it all into memory with --set=shuffle_buffer=0.");
    }
    if (earlier_.size() < kMostFollowed) continue;
    mask_ = 2 * mask_ + 1;
    std::erase_if(earlier_, [&](size_t other) { return (other & mask_) != 0; });
  }
}

}  // namespace paddle_mini
