#include "model/prediction_loop.h"

#include <algorithm>
#include <atomic>

#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// So few rows never go to oneDNN, which allocates, and whose bits depend on the batch.
constexpr int kRequestBatchRows = 30;
constexpr int kRequestPartBatches = 4;

// A query's rows may lie apart in a table. This joins every `outputs`-th of the parts.
Answers InRowOrder(std::span<const Answers> parts, size_t outputs) {
  std::vector<std::tuple<int, size_t, size_t>> places;
  for (size_t part = 0; part < parts.size(); part += outputs) {
    for (size_t i = 0; i < parts[part].rows.size(); ++i)
      places.emplace_back(parts[part].rows[i], part, i);
  }
  std::ranges::sort(places);
  Answers sorted{parts[0].width};
  for (const auto& [row, part, i] : places) {
    const auto copy = [&, first = i * sorted.width](const auto& from, auto& to) {
      if (!from.empty()) std::copy_n(&from[first], sorted.width, std::back_inserter(to));
    };
    sorted.rows.push_back(row);
    copy(parts[part].classes, sorted.classes);
    copy(parts[part].scores, sorted.scores);
  }
  return sorted;
}

void AddAnswers(const Table& table, Question question, const Batch& batch, Prediction& prediction,
                Answers& answers) {
  std::span<const int> classes;
  std::span<const float> scores;
  if (question.kind == Question::Kind::kLabels ||
      (question.kind == Question::Kind::kOwn && prediction.labels_per_row() > 0)) {
    classes = prediction.Labels(batch.feed);
    answers.width = prediction.labels_per_row();
  } else if (question.kind == Question::Kind::kTop) {
    const Prediction::Best& best = prediction.Top(batch.feed, question.k);
    classes = best.classes;
    scores = best.scores;
    answers.width = best.count;
  } else {
    scores = prediction.Values(batch.feed);
    answers.width = prediction.width();
  }
  const std::span<const int> rows = prediction.FileRows(batch);
  const auto bad =
      std::ranges::find_if_not(scores, [](float score) { return std::isfinite(score); });
  if (bad != scores.end()) {
    Fail(table.At(rows[(bad - scores.begin()) / answers.width]),
         "the prediction for this row is not finite. Check it for values far beyond those of the "
         "training data.");
  }
  answers.rows.insert(answers.rows.end(), rows.begin(), rows.end());
  answers.classes.insert(answers.classes.end(), classes.begin(), classes.end());
  answers.scores.insert(answers.scores.end(), scores.begin(), scores.end());
}

}  // namespace

bool HasHeavyRows(const Model& model) {
  constexpr int64_t kHeavyWeights = 1 << 22;
  int64_t dense = 0;
  for (const Parameter& parameter : model.network.parameters())
    dense += parameter.read_by_rows ? 0 : parameter.size();
  return dense >= kHeavyWeights && std::ranges::any_of(model.feeds, [](const FittedFeed& feed) {
           return feed.settings().has_word_piece();
         });
}

void PlaceForPrediction(Model& model, CpuDevice& alone, CpuDevice& team) {
  Device& wanted = HasHeavyRows(model) ? team : alone;
  if (model.network.device().is_host() && &model.network.device() != &wanted)
    model.network = Network(model.network.graph(), ShapesOf(model.feeds), wanted);
}

PredictionLoop::PredictionLoop(const Model& model, std::vector<int> nodes,
                               std::shared_ptr<const Preprocessor> preprocessor, Settings settings)
    : model_(model),
      nodes_(std::move(nodes)),
      preprocessor_(std::move(preprocessor)),
      settings_(settings),
      has_heavy_rows_(HasHeavyRows(model)),
      workers_(settings.team.threads()),
      batcher_(data_, /*whole_queries=*/true, 1, settings.alone) {
  workers_[0] = std::make_unique<Worker>(model, nodes_);
}

void PredictionLoop::Begin(bool takes_notes) {
  data_.takes_notes = takes_notes;
  data_.notes = {};
  data_.num_surprises = 0;
}

// Sizes do not follow the number of threads, because a row's rounding may follow the size.
int PredictionLoop::BatchSize(Question question) {
  if (settings_.serves_requests && !has_heavy_rows_)
    return data_.queries.empty() ? kRequestBatchRows : 1;
  const int samples = data_.queries.empty() ? data_.num_rows : std::ranges::max(data_.queries) + 1;
  int widest_answer = 1;
  for (const Prediction& prediction : workers_[0]->predictions)
    widest_answer = std::max(widest_answer, prediction.width());
  if (question.kind == Question::Kind::kTop) widest_answer = std::min(widest_answer, question.k);
  // Wide answers come a few rows at a time, so the first are printed at once and take little
  // memory.
  constexpr int kMostAnswerValues = 1 << 18;
  const int most = std::min({BatchSizeForReading(model_.network, data_), samples,
                             std::max(kMostAnswerValues / widest_answer, 1)});
  // A piece of a file has to give many threads a batch each.
  constexpr int kWantedBatches = 16, kMostCuts = 8;
  if (!model_.network.device().is_host() || has_heavy_rows_) return most;
  return std::clamp(samples / kWantedBatches, (most - 1) / kMostCuts + 1, most);
}

void PredictionLoop::PredictPart(const Table& table, Question question, int first, int end,
                                 int worker, std::span<Answers> outputs) {
  if (!workers_[worker]) workers_[worker] = std::make_unique<Worker>(model_, nodes_);
  Worker& own = *workers_[worker];
  for (size_t output = 0; output < outputs.size(); ++output) {
    Answers answers = std::move(outputs[output]);  // Adjacent ones would share cache lines.
    answers.rows.clear();
    answers.classes.clear();
    answers.scores.clear();
    for (int batch = first; batch < end; ++batch) {
      Phase::Poll();
      batcher_.GetSlice(batch, {}, own.batch);
      AddAnswers(table, question, own.batch, own.predictions[output], answers);
    }
    outputs[output] = std::move(answers);
  }
}

int PredictionLoop::BatchesOfPart() const {
  return settings_.serves_requests && !has_heavy_rows_ ? kRequestPartBatches : 1;
}

// The threads take a part of these batches at a time.
std::span<Answers> PredictionLoop::PredictRound(const Table& table, Question question, int first,
                                                int end, const Take* take_before_error) {
  const int part_size = BatchesOfPart();
  const int count = std::max((end - first) / part_size, 1);
  const size_t outputs = nodes_.size();
  if (parts_.size() < count * outputs) parts_.resize(count * outputs);
  const std::span<Answers> parts(parts_.data(), count * outputs);
  std::atomic<int> failed = count;
  const auto predict = [&](int part, int worker) {
    try {
      PredictPart(table, question, first + part * part_size,
                  part + 1 == count ? end : first + (part + 1) * part_size, worker,
                  parts.subspan(part * outputs, outputs));
    } catch (const Error&) {
      for (int seen = failed; part < seen && !failed.compare_exchange_weak(seen, part);) continue;
      throw;
    }
  };
  try {
    ForEachPart(settings_.team, count, std::ref(predict));
  } catch (const Error&) {
    if (take_before_error) (*take_before_error)(table, parts.first(failed * outputs));
    throw;
  }
  return parts;
}

void PredictionLoop::RunPiece(Table& table, Question question, const Take& take) {
  preprocessor_->Encode(table, data_, settings_.team, /*may_take=*/!settings_.serves_requests);
  batcher_.Reset(/*whole_queries=*/true, BatchSize(question));
  const int batches = batcher_.num_batches(), threads = settings_.team.threads();
  if (!std::ranges::is_sorted(data_.queries)) {
    const std::span<Answers> parts = PredictRound(table, question, 0, batches, nullptr);
    for (size_t output = 0; output < nodes_.size(); ++output)
      parts[output] = InRowOrder(parts.subspan(output), nodes_.size());
    return take(table, parts.first(nodes_.size()));
  }
  const int part_size = BatchesOfPart();
  // Threads wait for each other at the end of a round, for half a batch on average.
  const int parts_of_thread = has_heavy_rows_ ? 32 : 4 * part_size;
  const int round_size = part_size * (threads == 1 ? 1 : parts_of_thread * threads);
  for (int first = 0, end = 0; first < batches; first = end) {
    end = first + std::min(round_size, batches - first);
    take(table, PredictRound(table, question, first, end, &take));
  }
}

void PredictionLoop::Run(Table& table, Question question, const Take& take) {
  if (preprocessor_->reads_groups()) {
    const std::string column = model_.schema.QueryColumnOf(table);
    if (!column.empty() || (table.queries.empty() && table.IndexOf(kQueryColumn)))
      GroupRows(column.empty() ? kQueryColumn : column, table);
    if (settings_.serves_requests) table.queries.resize(table.num_rows);
    return RunPiece(table, question, take);
  }
  if (!settings_.serves_requests) return RunPiece(table, question, take);
  // A large request is encoded a part at a time, so that it is never copied whole.
  constexpr size_t kSliceBytes = 1 << 22;
  table.queries.clear();
  const int slices =
      static_cast<int>(std::min<size_t>(table.Bytes() / kSliceBytes + 1, table.num_rows));
  if (slices == 1) return RunPiece(table, question, take);
  data_.notes.Merge(table.notes);
  const auto edge = [&](int slice) {
    return static_cast<int>(int64_t{table.num_rows} * slice / slices);
  };
  for (int slice = 0; slice < slices; ++slice) {
    table.Slice(edge(slice), edge(slice + 1), slice_);
    RunPiece(slice_, question, take);
  }
}

void PredictionLoop::Run(const std::string& path, Question question, const Take& take,
                         const std::function<bool(const Notes&)>& goes_on) {
  Run(DataFiles(model_.config, path), question, take, goes_on);
}

void PredictionLoop::Run(const DataFiles& files, Question question, const Take& take,
                         const std::function<bool(const Notes&)>& goes_on) {
  // Where a query's rows may lie apart, a model that reads queries whole gets all the rows at once.
  const bool streams = !preprocessor_->reads_groups() || !files.MayScatterQueries();
  Pieces pieces(files, files.All(), settings_.team, 1, /*eager=*/streams);
  bool has_rows = false;
  const auto next = [&]() -> std::optional<Table> {
    if (!streams) return has_rows ? std::nullopt : pieces.Rest();
    std::optional<Pieces::Piece> piece = pieces.Next();
    return piece ? std::optional(std::move(piece->table)) : std::nullopt;
  };
  for (; !goes_on || goes_on(pieces.notes()); has_rows = true) {
    std::optional<Table> table = next();
    if (!table || table->num_rows == 0) break;
    table->notes = {};  // They are among the pieces'.
    const Phase::Detail detail;
    Run(*table, question, take);
  }
  if (!has_rows) files.RejectEmpty();
  data_.notes.Merge(pieces.notes());
}

}  // namespace paddle_mini
