#pragma once

#include <future>

#include "data/batching/dataset.h"
#include "data/io/stream.h"

namespace paddle_mini {

// Batches from a stream, a buffer at a time. While one buffer is shuffled and trained on, another
// thread reads and encodes the next. What a batch holds follows from the key and its index alone,
// so a run resumes by reading up to there.
class StreamedBatches final : public Batches {
 public:
  using Encoder = std::function<Dataset(Table)>;

  struct Settings {
    bool whole_queries;
    int batch_size;
    int buffer;  // In samples, for each rank.
    Share share;
    // A buffer that has all the rows is then shuffled like in-memory data.
    bool may_shuffle_as_held;
  };

  // A buffer that suits `memory`, given a piece of the data.
  static int SuitableBuffer(const Table& head, const Encoder& encode, bool whole_queries,
                            size_t memory);

  StreamedBatches(Stream& stream, Encoder encode, Settings settings, CpuDevice& host);

  int64_t num_rows() const override { return total_.rows; }
  int64_t num_samples() const override { return SamplesIn(total_); }
  void Shuffle(uint64_t key) override;
  void Seek(int index) override;
  void GetSlice(int index, Share slice, Batch& batch) const override;

  // From encoding this rank's buffers since the last Shuffle.
  const Notes& notes() const { return notes_; }

 private:
  int64_t SamplesIn(const Census& census) const {
    return settings_.whole_queries ? census.samples : census.rows;
  }
  int64_t OwnSamplesBefore(int64_t batch) const;
  Table Read(int buffer);
  void Load(int buffer);

  const Stream& stream_;
  const Encoder encode_;
  const Settings settings_;
  CpuDevice& host_;
  const std::vector<Census> parts_;
  Census total_;
  int batches_in_buffer_;
  uint64_t key_ = 0;
  Notes notes_;

  int loaded_ = -1;
  Dataset data_;
  std::optional<Batcher> batcher_;

  // While `next_` is under way, only its thread touches these two.
  std::optional<Pieces> pieces_;
  Table left_over_;
  std::future<Dataset> next_;  // Last, so that it is waited for first.
};

}  // namespace paddle_mini
