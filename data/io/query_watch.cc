#include "data/io/query_watch.h"

namespace paddle_mini {

void QueryWatch::Add(const Table& piece) {
  constexpr size_t kMostFollowed = 1 << 16;
  if (piece.queries.empty() || !piece.IndexOf("qid")) return;
  const TextColumn& qids = piece.Text("qid", "");
  for (int row = 0; row < piece.num_rows; ++row) {
    if (row > 0 && piece.queries[row] == piece.queries[row - 1]) continue;
    const size_t hash = std::hash<std::string_view>()(qids[row]);
    if ((row > 0 && piece.queries[row] < piece.queries[row - 1]) ||
        ((hash & mask_) == 0 && !earlier_.insert(hash).second)) {
      Fail(piece.At(row), "query ", Quote(qids[row]),
           " began earlier, and another came in between. Data that is streamed needs each query's "
           "rows together: sort the file by qid, or hold it whole with --set=shuffle_buffer=0.");
    }
    if (earlier_.size() < kMostFollowed) continue;
    mask_ = 2 * mask_ + 1;
    std::erase_if(earlier_, [&](size_t other) { return (other & mask_) != 0; });
  }
}

}  // namespace paddle_mini
