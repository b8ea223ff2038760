#pragma once

#include "data/stream.h"

namespace paddle_mini {

// The rows of some files: held if they fit in memory, and otherwise streamed.
struct Source {
  Table table;  // All of them; or with a stream, its first piece.
  std::optional<Stream> stream = {};

  bool empty() const { return table.num_rows == 0; }
  Stream* stream_or_null() { return stream ? &*stream : nullptr; }
  uint64_t Hash() { return (stream ? stream->survey().whole : Census::Of(table)).hash; }
};

enum class Hold { kAlways, kIfItFits, kNever };

// Ranks that read different files tell each other what they found, so all get the same table.
Source OpenSource(const Config& config, const std::string& name, Hold hold,
                  Ranks& ranks = Ranks::Alone());

// The memory that one rank may count on.
size_t MemoryOfRank(const Ranks& ranks);

}  // namespace paddle_mini
