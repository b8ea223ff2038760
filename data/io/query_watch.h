#pragma once

#include <unordered_set>

#include "data/table.h"

namespace paddle_mini {

// Fails if a query's rows lie apart in a file that is read in pieces, where they would count as
// several queries. To keep its memory flat, it follows only a random sample of very many qids.
class QueryWatch {
 public:
  void Add(const Table& piece);

 private:
  std::unordered_set<size_t> earlier_;  // Hashes, those with none of the mask's bits.
  size_t mask_ = 0;
};

}  // namespace paddle_mini
