#include "trainer/eval/test_set.h"

#include "model/row_weighing.h"
#include "model/search/text_preprocessor.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

namespace {

// A query goes by its id, and a row by its column `id`. Without those it is the line it starts on.
std::vector<std::string> NamesOfSamples(const Table& table) {
  const std::optional<int> column =
      table.queries.empty()
          ? IdColumnOf(table)
          : table.IndexOf(table.query_column.empty() ? kQueryColumn : table.query_column);
  std::vector<std::string> names;
  std::string room;
  for (int row = 0; row < table.num_rows; ++row) {
    if (!table.queries.empty() && table.queries[row] < std::ssize(names)) continue;
    names.push_back(column && HasCells(table.columns[*column])
                        ? Cat(SpellCell(table.columns[*column], row, room))
                        : table.PlaceOf(row));
  }
  return names;
}

bool HasClassWeightedMetrics(const Model& model) {
  const Graph& graph = model.network.graph();
  std::vector<int> weights;
  for (const EvaluatorChoice& choice : ChooseEvaluators(graph)) {
    if (choice.weight >= 0) weights.push_back(choice.weight);
  }
  const std::vector<bool> upstream = graph.Upstream(weights);
  return std::ranges::any_of(model.feeds, [&](const FittedFeed& feed) {
    return EncoderOf(feed).reads_label && upstream[graph.Find(feed.layer(), "")];
  });
}

}  // namespace

TestSet::TestSet(const Model& model, Source source, Purpose purpose, CpuDevice& host, Ranks& ranks,
                 TestRequest request)
    : request_(std::move(request)),
      weighed_(WithRowWeights(model, source.table)),
      model_(weighed_ ? *weighed_ : model),
      host_(host),
      ranks_(ranks),
      tester_(model_.network, model.weights, host, ranks, request_.metrics),
      weighing_(WeighingOf(model_, source.table)),
      path_(source.table.path),
      is_held_out_(purpose == Purpose::kValidation &&
                   model.config.proto.data_config().valid_data().empty()),
      num_rows_(source.table.num_rows),
      stream_(std::move(source.stream)),
      preprocessor_(PreprocessorOf(model_, tester_.targets(), purpose)) {
  if (stream_) {
    // Ranks that read different files count them together. From then on each can scan alone.
    if (ranks.all.count > 1 || purpose == Purpose::kValidation)
      num_rows_ = stream_->survey().parts[stream_->readers().all.index].rows;
    return;
  }
  const Phase phase("encoding " + path_);
  data_ = Encode(std::move(source.table));
  preprocessor_.reset();
  RequireSomethingToScore(data_.num_rows > 0, data_.has_known_labels);
}

Dataset TestSet::Encode(Table table) const {
  const int dropped = DropWeightless(weighing_, table);
  NoteWeightless(path_, dropped, table.notes);
  const bool names_samples = request_.names_samples && !model_.interactions;
  std::vector<std::string> names =
      names_samples ? NamesOfSamples(table) : std::vector<std::string>();
  Dataset data = table.num_rows > 0 ? preprocessor_->Encode(std::move(table), host_)
                                    : Dataset{.notes = table.notes};
  if (names_samples) data.sample_names = std::move(names);
  if (HasClassWeightedMetrics(model_)) {
    data.notes.Add(
        "the metrics weight each row by its class, as the cost does. For unweighted ones, give "
        "evaluators that name their inputs.");
  }
  data.left_out[LeftOut::kZeroWeight] = dropped;
  return data;
}

void TestSet::RequireSomethingToScore(bool has_rows, bool has_known_labels) const {
  if (!has_rows) RejectAllWeightless(path_);
  if (has_known_labels || is_held_out_) return;
  std::string details;
  for (const std::string& note : data_.notes.Lines()) details += "\n" + note;
  Fail(path_,
       model_.interactions ? ": no row has both a user and an item that the model knows"
                           : ": training saw none of its labels",
       ", so there is nothing to measure. Check that it writes them the same way as the training "
       "data.",
       details);
}

void TestSet::ForEachPart(const std::function<void(const Dataset&)>& visit) {
  if (!stream_) return visit(data_);
  stream_->Scan([&](Table piece) { visit(Encode(std::move(piece))); });
}

Metrics TestSet::Measure() {
  const bool is_own = stream_ && stream_->readers().all.count > 1;
  Notes notes;
  int64_t rows = 0;
  bool has_known_labels = false, is_cancelled = false;
  sample_names_.clear();
  try {
    ForEachPart([&](const Dataset& data) {
      if (stream_) notes.Merge(data.notes);
      rows += data.num_rows;
      has_known_labels |= data.num_rows > 0 && data.has_known_labels;
      if (request_.names_samples)
        sample_names_.insert(sample_names_.end(), data.sample_names.begin(),
                             data.sample_names.end());
      tester_.Add(data, is_own);
    });
  } catch (const Cancelled&) {
    is_cancelled = true;
  }
  if (ranks_.Any(is_cancelled)) throw Cancelled();
  num_rows_ = rows;
  if (stream_) {
    data_.notes = stream_->survey().notes;
    data_.notes.Merge(MergeValues(stream_->readers(), notes));
    const bool has_rows = ranks_.Any(rows > 0);
    RequireSomethingToScore(has_rows, ranks_.Any(has_known_labels));
  }
  return tester_.Finish();
}

}  // namespace paddle_mini
