#pragma once

#include "data/batching/streamed_batches.h"
#include "model/model.h"
#include "trainer/eval/label_summary.h"

namespace paddle_mini {

// Training data as batches, whether it is in memory or streamed.
class TrainingSet {
 public:
  // `buffer` is a stream's shuffle buffer, or 0 for one that suits the machine.
  TrainingSet(const Model& model, Source source, const std::vector<int>& targets, int buffer,
              bool keeps_sample, CpuDevice& host, Ranks& ranks);
  TrainingSet(const TrainingSet&) = delete;
  TrainingSet& operator=(const TrainingSet&) = delete;

  Batches& batches() { return held_ ? static_cast<Batches&>(*held_) : *streamed_; }
  // A pass over histories may predict only some of them.
  int64_t num_rows() { return held_ ? data_.num_rows : batches().num_rows(); }

  // 0 if it is in memory.
  int buffer() const { return buffer_; }

  // Of all ranks. A stream has some only as it is read.
  Notes GatherNotes();

  // With `keeps_sample`: some of this rank's rows, from all over the data. A stream has them once a
  // pass has read it.
  Table TakeSample() { return std::exchange(sample_, {}); }

  // Of this rank's rows, likewise.
  const LabelSummaries& labels() const { return labels_; }

 private:
  Dataset Encode(const Preprocessor& preprocessor, Table table, const Census& all,
                 const CpuDevice& host);
  void AddToSample(const Table& table, const Census& all);

  const Network& network_;
  int buffer_ = 0;
  bool keeps_sample_;
  Table sample_;
  LabelSummaries labels_;
  int64_t samples_met_ = 0;
  Dataset data_;
  std::optional<Batcher> held_;
  std::optional<Stream> stream_;
  std::optional<StreamedBatches> streamed_;
};

}  // namespace paddle_mini
