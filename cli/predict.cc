#include <cmath>
#include <iostream>
#include <limits>
#include <utility>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/prediction.h"
#include "trainer/eval/tester.h"

namespace paddle_mini {
namespace {

// A line for each row of the file that has one, with a tab after every cell.
using Lines = std::vector<std::optional<std::string>>;

std::string& LineOf(int row, Lines& lines) {
  return lines[row] ? *lines[row] : lines[row].emplace();
}

void AppendLabels(Prediction& prediction, const Batch& batch, Lines& lines) {
  const std::span<const int> labels = prediction.Labels(batch.feed),
                             rows = prediction.FileRows(batch);
  for (size_t i = 0; i < labels.size(); ++i) {
    std::string& line = LineOf(rows[i / prediction.labels_per_row()], lines);
    if (labels[i] != Decoder::kNoLabel) line += AsCell(prediction.ClassName(labels[i])) + '\t';
  }
}

void AppendScores(Prediction& prediction, const Dataset& data, const Batch& batch, Lines& lines) {
  const Prediction::Best* best =
      FLAGS_top_k > 0 ? &prediction.Top(batch.feed, FLAGS_top_k) : nullptr;
  const std::span<const float> scores = best ? best->scores : prediction.Values(batch.feed);
  const std::span<const int> rows = prediction.FileRows(batch);
  for (size_t i = 0; i < scores.size(); ++i) {
    const int row = rows[i / (best ? best->count : prediction.width())];
    if (!std::isfinite(scores[i])) {
      Fail(data.path, ":", data.lines.empty() ? row + 1 : data.lines[row],
           ": the prediction for this row is not finite. Check it for values far beyond those of "
           "the training data.");
    }
    std::string& line = LineOf(row, lines);
    if (best) line += AsCell(prediction.ClassName(best->classes[i])) + '\t';
    Append(line, scores[i]);
    line += '\t';
  }
}

// Predicts whole batches on as many threads as there are, and prints their rows in order.
class Printer {
 public:
  // The model is on `alone`, or on a GPU.
  Printer(const Model& model, int node, CpuDevice& alone, const CpuDevice& team)
      : model_(model), node_(node), alone_(alone), team_(team), workers_(team.threads()) {
    workers_[0] = std::make_unique<Worker>(model, node);
  }

  const std::vector<int>& targets() const { return workers_[0]->prediction.targets(); }

  void Print(const Dataset& data, const std::optional<TextColumn>& ids) {
    // A piece of a file has to give many threads a batch each. Sizes do not follow the number of
    // threads, because a row's rounding may follow the size.
    const Batcher largest = BatchesForReading(model_.network, data, alone_);
    const int64_t most = largest.SamplesBefore(1), least = (most - 1) / kMostCuts + 1;
    const auto batch_size =
        static_cast<int>(model_.network.device().is_host()
                             ? std::clamp(largest.num_samples() / kWantedBatches, least, most)
                             : most);
    const auto count = static_cast<int>((largest.num_samples() - 1) / batch_size + 1);
    for (const std::unique_ptr<Worker>& worker : workers_) {
      if (worker) worker->batches.reset();
    }

    lines_.assign(data.num_rows, std::nullopt);
    batch_of_row_.assign(data.num_rows, kNotDone);
    next_row_ = 0;
    const int at_once = team_.threads() == 1 ? 1 : kBatchesPerThread * team_.threads();
    for (int first = 0; first < count && std::cout; first += at_once) {
      std::vector<char> is_done(std::min(at_once, count - first));
      const auto print = [&] {
        PrintBefore(first + (std::ranges::find(is_done, 0) - is_done.begin()), ids);
      };
      try {
        ForEachPart(team_, static_cast<int>(is_done.size()), [&](int part, int worker) {
          Predict(data, batch_size, first + part, workers_[worker]);
          is_done[part] = 1;
        });
      } catch (const Error&) {
        print();
        throw;
      }
      print();
    }
  }

 private:
  static constexpr int kWantedBatches = 16, kMostCuts = 8, kBatchesPerThread = 4;
  static constexpr int kNotDone = std::numeric_limits<int>::max();

  struct Worker {
    Worker(const Model& model, int node) : prediction(model, node) {}

    Prediction prediction;
    std::optional<Batcher> batches;
  };

  void Predict(const Dataset& data, int batch_size, int index, std::unique_ptr<Worker>& worker) {
    if (!worker) worker = std::make_unique<Worker>(model_, node_);
    if (!worker->batches) worker->batches.emplace(data, /*whole_queries=*/true, batch_size, alone_);
    const Batch& batch = worker->batches->Get(index);
    if (worker->prediction.labels_per_row() > 0 && FLAGS_top_k == 0) {
      AppendLabels(worker->prediction, batch, lines_);
    } else {
      AppendScores(worker->prediction, data, batch, lines_);
    }
    for (const int row : batch.rows) batch_of_row_[row] = index;
  }

  // A query's rows may lie apart in the file, so a line waits for those before it.
  void PrintBefore(int64_t batch, const std::optional<TextColumn>& ids) {
    std::string text;
    for (; next_row_ < std::ssize(lines_) && batch_of_row_[next_row_] < batch; ++next_row_) {
      const std::optional<std::string> line = std::exchange(lines_[next_row_], std::nullopt);
      if (!line) continue;
      if (ids) text += AsCell((*ids)[next_row_]) + '\t';
      text.append(*line, 0, line->size() - 1) += '\n';
    }
    std::cout << text;
  }

  const Model& model_;
  const int node_;
  CpuDevice& alone_;
  const CpuDevice& team_;
  std::vector<std::unique_ptr<Worker>> workers_;  // Each is made when it is first needed.

  // Of the piece that is being printed.
  Lines lines_;
  std::vector<int> batch_of_row_;
  int next_row_ = 0;
};

}  // namespace

int PredictVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  if (IsGiven("top_k") && FLAGS_top_k < 1)
    Fail("--top_k is ", FLAGS_top_k, ", but needs to be 1 or more.");
  CpuDevice alone;
  OpenedModel opened(arguments, data_path);
  Model& model = opened.model;
  const CpuDevice& host = opened.devices.host();
  // A batch stays on one thread, so its bits are the same for any number of them.
  const bool is_on_host = model.network.device().is_host();
  if (is_on_host) model.network = Network(model.network.graph(), ShapesOf(model.feeds), alone);
  const Graph& graph = model.network.graph();
  Printer printer(model, PredictionNode(model.config, graph, FLAGS_output_layer), alone,
                  is_on_host ? host : alone);

  // libsvm's queries may be scattered, so a model that reads them whole gets each file whole.
  const bool streams = model.config.proto.data_config().format() != "libsvm" ||
                       !graph.ReadsSequences(printer.targets());
  const DataFiles files(model.config, data_path);
  Pieces pieces(files, files.All(), host, 1, /*eager=*/streams);
  const auto encode = PieceEncoder(model, printer.targets(), Purpose::kTesting, host);
  Notes notes;
  bool has_rows = false;
  std::vector<std::string> printed;
  while (auto piece =
             std::cout.flush() ? pieces.Next(streams ? Pieces::kBytes : SIZE_MAX) : std::nullopt) {
    std::optional<TextColumn> ids;
    if (!FLAGS_id_column.empty()) ids = piece->table.Text(FLAGS_id_column, "--id_column");
    Dataset data = encode(std::move(piece->table));
    data.path = files.path(piece->file);
    notes.Merge(data.notes);
    // A pipe may never end, and a guess about its first rows should not wait for that.
    if (!std::exchange(has_rows, true)) PrintNotes(printed = pieces.notes().Lines());
    printer.Print(data, ids);
  }
  if (!has_rows) files.RejectEmpty();
  notes.Merge(pieces.notes());
  std::vector<std::string> rest = notes.Lines();
  std::erase_if(rest,
                [&](const std::string& note) { return std::ranges::count(printed, note) > 0; });
  PrintNotes(rest);
  return 0;
}

}  // namespace paddle_mini
