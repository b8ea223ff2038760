#pragma once

#include "data/io/stream.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

// The rows of some files: loaded if they fit in memory, and otherwise streamed.
struct Source {
  Table table;  // All of them; or with a stream, its first piece.
  std::optional<Stream> stream = {};

  bool empty() const { return table.num_rows == 0; }

  // Has add(piece) add each piece to the `sums`, which then cover all the rows on every rank.
  template <class T>
  void Sum(std::vector<T>& sums, const std::function<void(Table&)>& add) {
    if (!stream) return add(table);
    stream->Scan([&](Table piece) { add(piece); });
    for (T& sum : sums) sum = MergeValues(stream->readers(), std::move(sum));
  }

  // Rows with the same value in this column become a query. An empty name changes nothing.
  void GroupBy(const std::string& column);

  // Leaves out the rows of weight 0, with a note. It fails if no others are left.
  void DropWeightless(const Weighing& weighing);

  // A stream's order and split follow its files, so for training it matters where those are cut.
  uint64_t Hash(bool for_training, const CpuDevice& host) {
    if (!stream) return Census::Of(table, host).hash;
    return stream->survey().whole.hash + (for_training ? stream->survey().cuts.hash : 0);
  }
};

enum class Hold { kAlways, kIfItFits, kNever };

// Ranks that read different files tell each other what they found, so all get the same table.
// `whole_queries` has a stream check that each query's rows are together.
Source OpenSource(const Config& config, bool whole_queries, const std::string& name, Hold hold,
                  const CpuDevice& host, Ranks& ranks);

// The memory that one rank may count on.
size_t MemoryOfRank(const Ranks& ranks);

}  // namespace paddle_mini
