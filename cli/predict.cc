#include <cmath>
#include <iostream>
#include <utility>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/prediction.h"
#include "trainer/tester.h"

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

void PrintPredictions(Prediction& prediction, const Dataset& data,
                      const std::optional<TextColumn>& ids, Batcher batches) {
  // A query's rows may lie apart in the file, so a line waits for those before it.
  Lines lines(data.num_rows);
  std::vector<bool> done(data.num_rows);
  for (int index = 0, next = 0; index < batches.num_batches() && std::cout; ++index) {
    const Batch& batch = batches.Get(index);
    if (prediction.labels_per_row() > 0 && FLAGS_top_k == 0) {
      AppendLabels(prediction, batch, lines);
    } else {
      AppendScores(prediction, data, batch, lines);
    }
    for (const int row : batch.rows) done[row] = true;
    for (; next < data.num_rows && done[next]; ++next) {
      const std::optional<std::string> line = std::exchange(lines[next], std::nullopt);
      if (!line) continue;
      if (ids) std::cout << AsCell((*ids)[next]) << '\t';
      std::cout << std::string_view(*line).substr(0, line->size() - 1) << '\n';
    }
  }
}

}  // namespace

int PredictVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  if (IsGiven("top_k") && FLAGS_top_k < 1)
    Fail("--top_k is ", FLAGS_top_k, ", but needs to be 1 or more.");
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  const Graph& graph = model.network.graph();
  Prediction prediction(model, PredictionNode(model.config, graph, FLAGS_output_layer));

  // libsvm's queries may be scattered, so a model that reads them whole gets each file whole.
  const bool streams = model.config.proto.data_config().format() != "libsvm" ||
                       !graph.ReadsSequences(prediction.targets());
  const DataFiles files(model.config, data_path);
  Pieces pieces(files, files.All(), 1, /*eager=*/streams);
  const auto encode = PieceEncoder(model, prediction.targets(), Purpose::kTesting);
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
    PrintPredictions(prediction, data, ids,
                     BatchesForReading(model.network, data, opened.devices.host()));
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
