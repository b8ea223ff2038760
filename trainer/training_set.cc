#include "trainer/training_set.h"

#include "math/random.h"
#include "paddle_mini/base/progress.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/pair_identities.h"

namespace paddle_mini {

namespace {

// For the costs whose negatives are the other documents of a batch. Streamed `data` is empty.
void RequireWrongAnswers(const Model& model, const Dataset& data, int num_ranks) {
  const Graph& graph = model.network.graph();
  const int batch_size = model.config.proto.opt_config().batch_size();
  for (const int cost : graph.objective_nodes()) {
    if (!graph.ComparesSamples(cost)) continue;
    if (batch_size <= num_ranks) {
      Fail(model.config.source.At("opt_config.batch_size"), "batch_size is ", batch_size, ", but ",
           graph.Describe(cost), " takes its negatives from the rest of the batch. Raise it to ",
           2 * num_ranks, " or more.");
    }
    const std::vector<Graph::Input>& inputs = graph.node(cost).inputs;
    PairIdentities pairs;
    AddPairIdentities(model.network, {inputs[0].node, inputs[1].node}, data, pairs);
    for (int side = 0; side < 2 && !pairs.empty(); ++side) {
      if (std::ranges::any_of(pairs, [&](auto pair) { return pair[side] != pairs[0][side]; }))
        continue;
      Fail(data.path, ": every row has the same ", side == 0 ? "query" : "document", ", so ",
           graph.Describe(cost), " has nothing to learn. Check that it is the right column.");
    }
  }
}

}  // namespace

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
    RequireWrongAnswers(model, data_, ranks.all.count);
    held_.emplace(data_, whole_queries, batch_size, host, ranks.all);
    return;
  }
  RequireWrongAnswers(model, data_, ranks.all.count);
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
         ": every transcript is too long to align with its input, so there is nothing to learn. An "
         "input needs a step for each label, and one more between repeated labels.");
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
