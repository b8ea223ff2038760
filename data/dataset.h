#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/notes.h"
#include "math/cpu/cpu_device.h"
#include "paddle_mini/argument.h"
#include "paddle_mini/ranks.h"

namespace paddle_mini {

struct Batch;
struct Retrieval;

// A table, encoded for a network's data layers and checked against their rules.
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
      {};                         // In the order of Network::data(); some may be unread.
  std::vector<int> queries = {};  // As in Table.
  int num_unknown_labels = 0;     // Rows or steps that are left out of the cost.
  bool labels_steps = false;      // A sample has a label for each of its steps.
  Notes notes = {};
  std::vector<int64_t> lines = {};

  // For a recommender: completes a batch with sampled items, and what it is measured on.
  std::function<void(uint64_t key, CpuDevice& host, Batch& batch)> add_negatives = {};
  std::shared_ptr<const Retrieval> retrieval = {};

  size_t Bytes() const;
};

// One rank's part of a batch. It may have no samples.
struct Batch {
  Feed feed;
  int num_samples = 0;
  std::vector<int> rows;        // Each row's place in the data set.
  std::vector<int> first_rows;  // The same, for the first row of each sample.
  int first_sample = 0;         // In the whole batch, which has `all_samples`.
  int all_samples = 0;
};

// The batches of a pass. A sample is a row, or else a whole query or sentence.
class Batches {
 public:
  explicit Batches(int batch_size) : batch_size_(batch_size) {}
  virtual ~Batches() = default;

  // These count over all ranks.
  virtual int64_t num_rows() const = 0;
  virtual int64_t num_samples() const = 0;
  int num_batches() const { return static_cast<int>((num_samples() - 1) / batch_size_ + 1); }
  int64_t SamplesBefore(int64_t batch) const {
    return std::min(batch * batch_size_, num_samples());
  }

  // The order and the negatives depend on the key alone.
  virtual void Shuffle(uint64_t key) = 0;

  // Valid until the next call.
  virtual const Batch& Get(int index) = 0;

 private:
  int batch_size_;
};

// Cuts a data set into batches, and gives a `share` of each. Until it is shuffled the order is the
// file's.
class Batcher final : public Batches {
 public:
  Batcher(const Dataset& data, bool whole_queries, int batch_size, CpuDevice& host,
          Share share = {});

  int64_t num_rows() const override { return data_.num_rows; }
  int64_t num_samples() const override { return std::ssize(order_); }
  void Shuffle(uint64_t key) override;
  const Batch& Get(int index) override;

  // A batch of any samples that are next to each other in the order.
  Batch& Cut(int64_t begin, int64_t end);

 private:
  int RowsIn(const Dataset::Part& part, std::span<const int> samples) const;
  void Fill(const Dataset::Part& part, Rows& out);

  const Dataset& data_;
  CpuDevice& host_;
  const Share share_;
  std::vector<std::vector<int>> query_rows_;  // Empty where a sample is a row.
  uint64_t key_ = 0;
  std::vector<int> order_;
  std::vector<int> sequence_starts_;
  std::vector<int> steps_;
  Batch batch_;
};

}  // namespace paddle_mini
