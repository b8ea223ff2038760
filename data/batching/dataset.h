#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/notes.h"
#include "math/cpu/cpu_device.h"
#include "paddle_mini/argument.h"
#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

class Network;
struct Batch;
struct Retrieval;
class SampleMaker;

// What metrics leave out, besides the rows whose label is unknown.
struct LeftOut {
  enum Reason {
    kZeroWeight,
    kMissingLabel,
    kLabelsInSets,
    kUnknownUser,
    kUnknownItem,
    kRepeatedPair,
    kLongTranscript,
    kNumReasons
  };

  // As reports name them.
  static constexpr std::array<const char*, kNumReasons> kNames = {
      "zero_weight_rows", "missing_labels", "unknown_labels_in_sets", "unknown_users",
      "unknown_items",    "repeated_pairs", "long_transcripts"};
};

// A table, encoded for a network's data layers and checked against their rules.
struct Dataset {
  struct Part {
    Rows rows;
    // Dense rows may stay as bytes, a quarter of the size. Batching applies (byte - center) *
    // scale.
    std::vector<uint8_t> bytes = {};
    std::vector<float> center = {};
    std::vector<float> scale = {};
    // Or they may stay as so many 64-bit values, which batching gives to `expand`.
    std::vector<double> packed = {};
    int packed_width = 0;
    std::function<void(const double* values, float* row)> expand = {};
    bool once_a_query = false;  // A batch has only the first row of each.

    // Whether each row of the file gave a whole sequence of rows here.
    bool has_sequence_cells() const { return !rows.sequence_starts.empty(); }

    // Leaves no rows, but keeps the memory.
    void Reset(Form form, int width);
    // Adds the chosen rows, as the layer takes them, to `to`. They may not be bytes.
    void AppendTo(std::span<const int> chosen, Rows& to) const;
    // Replaces the rows of `out` with the chosen ones.
    void Gather(std::span<const int> chosen, CpuDevice& host, Rows& out) const;
  };

  std::string path;
  int num_rows = 0;
  std::vector<std::optional<Part>> parts =
      {};                               // In the order of Network::data(); some may be unread.
  std::vector<int> queries = {};        // As in Table.
  int num_unknown_labels = 0;           // Rows or steps that are left out of the cost.
  std::vector<int> unscored_rows = {};  // Which those are, if each is a sample's.
  bool has_known_labels = true;
  std::array<int64_t, LeftOut::kNumReasons> left_out = {};
  bool labels_steps = false;  // A sample has a label for each of its steps.
  int64_t num_surprises = 0;  // Cells and words that were unlike the training data.
  bool takes_notes = true;    // Notes allocate, so a service that only counts skips them.
  Notes notes = {};

  // For a recommender: what makes its samples if those are histories, what completes a batch with
  // sampled items, and what it is measured on.
  std::shared_ptr<const SampleMaker> samples = {};
  std::function<void(uint64_t key, CpuDevice& host, Batch& batch)> add_negatives = {};
  std::shared_ptr<const Retrieval> retrieval = {};
  bool has_some_users = false;  // The others were left out to save time.
  // Of the samples that metrics add up, or of the users that they judge; or empty.
  std::vector<std::string> sample_names = {};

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

  // Scratch memory for filling the batch. It is here so that threads can fill a batch each at once.
  struct Room {
    std::vector<int> sequence_starts;
    std::vector<int> steps;
    // Where a SampleMaker's rows and outputs stand in the whole batch.
    int first_row = 0;
    int all_rows = 0;
    int first_output = 0;
    std::vector<int> drawn;
    // A list for each item of the columns that it was drawn for: its first, and each one's next.
    std::vector<int> first_column;
    std::vector<int> next_column;
    std::vector<float> corrections;
  } room;
};

// Makes the batches of a data set whose samples are neither its rows nor its queries.
class SampleMaker {
 public:
  // What all the samples add up to.
  struct Sizes {
    int samples = 0;
    int64_t rows = 0;     // Of the data set.
    int64_t steps = 0;    // Of their sequences.
    int64_t outputs = 0;  // Rows of the user tower's last layer.
  };

  virtual ~SampleMaker() = default;
  virtual const Sizes& sizes() const = 0;
  virtual int StepsOf(int sample) const = 0;

  // Fills the batch with its own part of `all`. What is drawn depends on the key and the sample.
  virtual void Fill(const Dataset& data, uint64_t key, std::span<const int> all, CpuDevice& host,
                    Batch& batch) const = 0;
};

// The batches of a pass. A sample is a row, or else a whole query or sentence.
class Batches {
 public:
  explicit Batches(int batch_size) : batch_size_(batch_size) {}
  virtual ~Batches() = default;

  // These count over all ranks.
  virtual int64_t num_rows() const = 0;
  virtual int64_t num_samples() const = 0;
  // As num_rows, but a row of the file that holds a whole sequence may count once for each step.
  virtual int64_t num_layer_rows() const { return num_rows(); }
  int num_batches() const { return static_cast<int>((num_samples() - 1) / batch_size_ + 1); }
  int64_t SamplesBefore(int64_t batch) const {
    return std::min(batch * batch_size_, num_samples());
  }

  // The order and the negatives depend on the key alone.
  virtual void Shuffle(uint64_t key) = 0;

  // Valid until the next call.
  const Batch& Get(int index) {
    Seek(index);
    GetSlice(index, {}, whole_);
    return whole_;
  }

  // The same in two steps. After Seek, threads may each get a slice of that batch at once.
  virtual void Seek(int /*index*/) {}
  virtual void GetSlice(int index, Share slice, Batch& out) const = 0;

 protected:
  void set_batch_size(int size) { batch_size_ = size; }

 private:
  int batch_size_;
  Batch whole_;
};

// Cuts a data set into batches, and gives a `share` of each. Until it is shuffled the order is the
// file's.
class Batcher final : public Batches {
 public:
  Batcher(const Dataset& data, bool whole_queries, int batch_size, CpuDevice& host,
          Share share = {});

  // Starts again, in the memory that it has, after the data set's rows were replaced.
  void Reset(bool whole_queries, int batch_size);

  int64_t num_rows() const override {
    return data_.samples ? data_.samples->sizes().rows : data_.num_rows;
  }
  int64_t num_samples() const override { return std::ssize(order_); }
  int64_t num_layer_rows() const override {
    if (data_.samples) return data_.samples->sizes().steps;
    return longest_part_ ? longest_part_->rows.count : num_rows();
  }
  void Shuffle(uint64_t key) override;
  void GetSlice(int index, Share slice, Batch& out) const override;

  // A batch of any samples that are next to each other in the order.
  void Cut(int64_t begin, int64_t end, Share slice, Batch& batch) const;

 private:
  std::span<const int> RowsOf(int query) const {
    return std::span(query_rows_).first(query_starts_[query + 1]).subspan(query_starts_[query]);
  }
  int RowsIn(const Dataset::Part& part, std::span<const int> samples) const;
  std::span<const int> SliceOf(std::span<const int> samples, Share slice) const;
  void Fill(const Dataset::Part& part, Batch& batch, Rows& out) const;

  const Dataset& data_;
  CpuDevice& host_;
  const Share share_;
  std::vector<int> query_rows_;    // Query by query; empty where a sample is a row.
  std::vector<int> query_starts_;  // Where each query starts in those, and then their end.
  uint64_t key_ = 0;
  std::vector<int> order_;
  const Dataset::Part* longest_part_ = nullptr;  // Null where every sample is one row.
};

// How many samples a batch should have for testing and predicting, where queries and sequences stay
// whole.
int BatchSizeForReading(const Network& network, const Dataset& data);

}  // namespace paddle_mini
