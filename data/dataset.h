#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "math/cpu/cpu_device.h"
#include "paddle_mini/argument.h"

namespace paddle_mini {

struct Batch;
struct Retrieval;

// A whole file, encoded for a network's data layers and checked against their rules.
struct Dataset {
  struct Part {
    Rows rows;
    // Dense rows may stay as bytes, a quarter of the size. Batching applies (byte - center) *
    // scale.
    std::vector<uint8_t> bytes = {};
    std::vector<float> center = {};
    std::vector<float> scale = {};
    bool once_a_query = false;  // A batch has only the first row of each.

    // Whether each row of the file gave a whole sequence of rows here.
    bool has_sequence_cells() const { return !rows.sequence_starts.empty(); }
  };

  std::string path;
  int num_rows = 0;
  std::vector<std::optional<Part>> parts =
      {};                               // In the order of Network::data(); some may be unread.
  std::vector<int> queries = {};        // As in Table.
  int num_unknown_labels = 0;           // Rows or steps that are left out of the cost.
  bool labels_steps = false;            // A sample has a label for each of its steps.
  std::vector<std::string> notes = {};  // What was left out, for the user.
  std::vector<int64_t> lines = {};

  // For a recommender: completes a batch with sampled items, and what it is measured on.
  std::function<void(uint64_t key, CpuDevice& host, Batch& batch)> add_negatives = {};
  std::shared_ptr<const Retrieval> retrieval = {};
};

struct Batch {
  Feed feed;
  int num_samples = 0;
  std::vector<int> rows;        // Each row's place in the file.
  std::vector<int> first_rows;  // The same, for the first row of each sample.
};

// Cuts a data set into batches of samples, where a sample is a row, or else a whole query or
// sentence.
class Batcher {
 public:
  Batcher(const Dataset& data, bool whole_queries, int batch_size, CpuDevice& host);

  int num_samples() const { return static_cast<int>(order_.size()); }
  int num_batches() const { return (num_samples() - 1) / batch_size_ + 1; }

  // The order and the negatives depend on the key alone. Until this is called the order is the
  // file's.
  void Shuffle(uint64_t key);

  // Valid until the next call.
  const Batch& Get(int index);

 private:
  void Fill(const Dataset::Part& part, Rows& out);

  const Dataset& data_;
  const int batch_size_;
  CpuDevice& host_;
  std::vector<std::vector<int>> query_rows_;  // Empty where a sample is a row.
  uint64_t key_ = 0;
  std::vector<int> order_;
  std::vector<int> sequence_starts_;
  std::vector<int> steps_;
  Batch batch_;
};

}  // namespace paddle_mini
