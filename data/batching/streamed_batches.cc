#include "data/batching/streamed_batches.h"

#include <algorithm>

#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

int SamplesOf(const Table& table, bool whole_queries) {
  return whole_queries ? table.NumSamples() : table.num_rows;
}

// Leaves the first `count` samples in `table`, and returns the rest.
Table SplitOff(Table& table, int count, bool whole_queries) {
  const bool by_query = whole_queries && !table.queries.empty();
  return table.SplitOff(by_query ? static_cast<int>(std::ranges::lower_bound(table.queries, count) -
                                                    table.queries.begin())
                                 : count);
}

}  // namespace

int StreamedBatches::SuitableBuffer(const Table& head, const Encoder& encode, bool whole_queries,
                                    size_t memory) {
  constexpr size_t kMostBytes = 256 << 20, kShareOfMemory = 16;
  const size_t bytes = head.Bytes() + encode(head).Bytes();
  return static_cast<int>(std::max<size_t>(
      std::min(kMostBytes, memory / kShareOfMemory) * SamplesOf(head, whole_queries) / bytes, 1));
}

StreamedBatches::StreamedBatches(Stream& stream, Encoder encode, Settings settings, CpuDevice& host)
    : Batches(settings.batch_size),
      stream_(stream),
      encode_(std::move(encode)),
      settings_(settings),
      host_(host),
      parts_(stream.survey().parts) {
  for (const Census& part : parts_) total_.Merge(part);
  if (SamplesIn(total_) / settings.batch_size >= std::numeric_limits<int>::max())
    Fail(stream.name(), ": a pass may have up to 2^31 batches. Use a larger batch_size.");
  const double own_share =
      static_cast<double>(std::max<int64_t>(SamplesIn(parts_[stream.readers().all.index]), 1)) /
      static_cast<double>(SamplesIn(total_));
  batches_in_buffer_ =
      static_cast<int>(std::clamp(settings.buffer / (own_share * settings.batch_size), 1.0, 1e9));
}

// Every batch draws on each rank in proportion to its data, so that all run out together.
int64_t StreamedBatches::OwnSamplesBefore(int64_t batch) const {
  int64_t wanted = SamplesBefore(batch), left = num_samples();
  for (int rank = 0;; ++rank) {
    const int64_t held = SamplesIn(parts_[rank]);
    const auto given = static_cast<int64_t>(__int128_t{wanted} * held / std::max<int64_t>(left, 1));
    if (rank == stream_.readers().all.index) return given;
    wanted -= given;
    left -= held;
  }
}

// The buffers have to be read in order.
Table StreamedBatches::Read(int buffer) {
  const int64_t end = (buffer + int64_t{1}) * batches_in_buffer_;
  Table all;
  for (int64_t wanted = OwnSamplesBefore(end) - OwnSamplesBefore(end - batches_in_buffer_);
       wanted > 0;) {
    Table piece = left_over_.num_rows > 0 ? std::exchange(left_over_, {})
                                          : stream_.Next(*pieces_).value_or(Table());
    if (piece.num_rows == 0) stream_.RejectChanged();
    if (SamplesOf(piece, settings_.whole_queries) > wanted)
      left_over_ = SplitOff(piece, static_cast<int>(wanted), settings_.whole_queries);
    wanted -= SamplesOf(piece, settings_.whole_queries);
    all.Merge(std::move(piece));
  }
  if (end >= num_batches() && (left_over_.num_rows > 0 || stream_.Next(*pieces_)))
    stream_.RejectChanged();
  stream_.RequireUnchanged();
  return all;
}

void StreamedBatches::Load(int buffer) {
  const auto prepare = [this](int index) {
    Table table = Read(index);
    return table.num_rows > 0 ? encode_(std::move(table)) : Dataset();
  };
  batcher_.reset();
  data_ = {};
  if (next_.valid() && buffer == loaded_ + 1) {
    data_ = next_.get();
  } else {
    next_ = {};
    pieces_.emplace(stream_.Shuffled(SubKey(key_, "files")));
    left_over_ = {};
    if (buffer > 0) {
      const Phase phase("reading up to the checkpoint");
      for (int skipped = 0; skipped < buffer; ++skipped) Read(skipped);
    }
    data_ = prepare(buffer);
  }
  loaded_ = buffer;
  if ((buffer + int64_t{1}) * batches_in_buffer_ < num_batches())
    next_ = std::async(std::launch::async, prepare, buffer + 1);
  notes_.Merge(data_.notes);
  const bool is_own = stream_.readers().all.count > 1;
  batcher_.emplace(data_, settings_.whole_queries, settings_.batch_size, host_,
                   is_own ? Share() : settings_.share);
  const bool is_whole =
      settings_.may_shuffle_as_held && !is_own && batches_in_buffer_ >= num_batches();
  batcher_->Shuffle(is_whole ? key_ : SubKey(SubKey(key_, buffer), stream_.readers().all.index));
}

void StreamedBatches::Shuffle(uint64_t key) {
  next_ = {};
  key_ = key;
  loaded_ = -1;
  notes_ = {};
}

void StreamedBatches::Seek(int index) {
  if (index / batches_in_buffer_ != loaded_) Load(index / batches_in_buffer_);
}

void StreamedBatches::GetSlice(int index, Share slice, Batch& batch) const {
  const int64_t start = OwnSamplesBefore(int64_t{loaded_} * batches_in_buffer_);
  batcher_->Cut(OwnSamplesBefore(index) - start, OwnSamplesBefore(index + 1) - start, slice, batch);
  // Row numbers key the random draws. Ranks that read different files cannot count each other's
  // rows, so each offsets its numbers far enough not to overlap another's.
  const Share readers = stream_.readers().all;
  const int offset = readers.index * (std::numeric_limits<int>::max() / readers.count);
  for (size_t i = 0; i < data_.parts.size(); ++i) {
    if (!data_.parts[i]) continue;
    batch.feed[i].numbers.first += offset;
    batch.feed[i].first_sample += offset;
  }
}

}  // namespace paddle_mini
