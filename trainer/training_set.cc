#include "trainer/training_set.h"

#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

TrainingSet::TrainingSet(const Model& model, Source source, const std::vector<int>& targets,
                         int buffer, CpuDevice& host, Ranks& ranks)
    : stream_(std::move(source.stream)) {
  const bool whole_queries = model.network.graph().takes_sequences();
  const int batch_size = model.config.proto.opt_config().batch_size();
  const auto preprocessor = PreprocessorOf(model, targets, Purpose::kTraining);
  if (!stream_) {
    data_ = preprocessor->Encode(std::move(source.table), host);
    held_.emplace(data_, whole_queries, batch_size, host, ranks.all);
    return;
  }
  StreamedBatches::Encoder encode = [preprocessor](Table piece) {
    return preprocessor->Encode(std::move(piece));
  };
  if (buffer == 0)
    buffer =
        StreamedBatches::SuitableBuffer(source.table, encode, whole_queries, MemoryOfRank(ranks));
  buffer_ = std::ranges::min(GatherValues(ranks, buffer));
  streamed_.emplace(*stream_, std::move(encode),
                    StreamedBatches::Settings{whole_queries, batch_size, buffer_, ranks.all,
                                              !model.schema.untyped()},
                    host);
}

Notes TrainingSet::GatherNotes() {
  if (!stream_) return data_.notes;
  Notes notes = stream_->survey().notes;
  notes.Merge(MergeValues(stream_->readers(), streamed_->notes()));
  return notes;
}

}  // namespace paddle_mini
