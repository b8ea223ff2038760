#pragma once

#include "model/search/embedder.h"
#include "model/search/nearest.h"

namespace paddle_mini {

// A corpus, embedded for searching.
struct Index {
  uint64_t model = 0;   // The checksum of the model's file.
  uint64_t corpus = 0;  // The hash of its rows.
  int width = 0;
  std::vector<std::string> ids = {};
  std::vector<float> vectors = {};

  int size() const { return static_cast<int>(ids.size()); }
  // Each query's best `k`, or all if there are fewer, for queries from Embedder::ForSearch.
  std::vector<Hit> Search(std::span<const float> queries, int k, const CpuDevice& host) const;
};

// Unless `file` is empty, the index is kept there. It is read back, and not made again, for as long
// as the model and the corpus stay the same.
Index IndexOf(Table& corpus, Embedder& documents, uint64_t model, const std::string& file,
              Notes& notes);

// It fails unless that model made the file.
Index ReadIndex(const std::string& file, uint64_t model, int width);

}  // namespace paddle_mini
