#include "trainer/training_set.h"

#include "math/random.h"
#include "paddle_mini/base/progress.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

TrainingSet::TrainingSet(const Model& model, Source source, const std::vector<int>& targets,
                         int buffer, bool keeps_sample, CpuDevice& host, Ranks& ranks)
    : network_(model.network), keeps_sample_(keeps_sample), stream_(std::move(source.stream)) {
  const bool whole_queries = model.network.graph().takes_sequences();
  const int batch_size = model.config.proto.opt_config().batch_size();
  const auto preprocessor = PreprocessorOf(model, targets, Purpose::kTraining);
  if (!stream_) {
    const Phase phase("encoding " + source.table.path);
    const Census all{source.table.num_rows, source.table.NumSamples()};
    data_ = Encode(*preprocessor, std::move(source.table), all, host);
    held_.emplace(data_, whole_queries, batch_size, host, ranks.all);
    return;
  }
  const StreamedBatches::Encoder encode = [preprocessor](Table piece) {
    return preprocessor->Encode(std::move(piece));
  };
  if (buffer == 0)
    buffer =
        StreamedBatches::SuitableBuffer(source.table, encode, whole_queries, MemoryOfRank(ranks));
  buffer_ = std::ranges::min(GatherValues(ranks, buffer));
  const Census own = stream_->survey().parts[stream_->readers().all.index];
  streamed_.emplace(
      *stream_,
      [this, preprocessor, own](Table piece) {
        return Encode(*preprocessor, std::move(piece), own, CallerOnly());
      },
      StreamedBatches::Settings{whole_queries, batch_size, buffer_, ranks.all,
                                !model.schema.untyped()},
      host);
}

Dataset TrainingSet::Encode(const Preprocessor& preprocessor, Table table, const Census& all,
                            const CpuDevice& host) {
  if (samples_met_ >= all.samples) return preprocessor.Encode(std::move(table), host);
  if (keeps_sample_) AddToSample(table, all);
  samples_met_ += table.NumSamples();
  Dataset data = preprocessor.Encode(std::move(table), host);
  SummariseLabels(network_, data, all.rows, labels_);
  if (data.left_out[LeftOut::kLongTranscript] == all.rows) {
    Fail(data.path,
         ": every transcript is too long to align with its input, so there is nothing to learn. "
         "An input needs a step for each label, and one more between two that are alike.");
  }
  return data;
}

void TrainingSet::AddToSample(const Table& table, const Census& all) {
  constexpr double kRows = 1024, kLeastQueries = 32;
  const double share = std::max(kRows / static_cast<double>(all.rows),
                                kLeastQueries / static_cast<double>(all.samples));
  std::vector<int> lengths(table.queries.empty() ? 0 : table.NumSamples()), rows;
  for (const int query : table.queries) ++lengths[query];
  for (int row = 0; row < table.num_rows; ++row) {
    const int sample = lengths.empty() ? row : table.queries[row];
    if (Random(SubKey(samples_met_, sample)).Uniform() >= share) continue;
    // A very long query gives only some of its rows.
    if (lengths.empty() || Random(SubKey(1, row)).Uniform() * lengths[sample] < kRows)
      rows.push_back(row);
  }
  // A selection of numbers would keep all of them alive, and a packed copy does not.
  Table taken = table.Take(rows);
  sample_.Merge(Wire::Unpack<Table>(Wire::Pack(taken)));
}

Notes TrainingSet::GatherNotes() {
  if (!stream_) return data_.notes;
  Notes notes = stream_->survey().notes;
  notes.Merge(MergeValues(stream_->readers(), streamed_->notes()));
  return notes;
}

}  // namespace paddle_mini
