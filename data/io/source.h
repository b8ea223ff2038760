#pragma once

#include "data/io/stream.h"
#include "paddle_mini/graph/graph.h"

namespace paddle_mini {

// The rows of some files: held if they fit in memory, and otherwise streamed.
struct Source {
  Table table;  // All of them; or with a stream, its first piece.
  std::optional<Stream> stream = {};

  bool empty() const { return table.num_rows == 0; }
  Stream* stream_or_null() { return stream ? &*stream : nullptr; }

  // A stream's order and split follow its files, so for training it matters where those are cut.
  uint64_t Hash(bool for_training) {
    if (!stream) return Census::Of(table).hash;
    return stream->survey().whole.hash + (for_training ? stream->survey().cuts.hash : 0);
  }
};

enum class Hold { kAlways, kIfItFits, kNever };

// Ranks that read different files tell each other what they found, so all get the same table.
Source OpenSource(const Config& config, const Graph& graph, const std::string& name, Hold hold,
                  const CpuDevice& host, Ranks& ranks);

// The memory that one rank may count on.
size_t MemoryOfRank(const Ranks& ranks);

}  // namespace paddle_mini
