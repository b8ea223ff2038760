#include <cmath>
#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/meter.h"
#include "trainer/prediction.h"

namespace paddle_mini {
namespace {

// Adds each of the batch's rows to its line, with a tab after every cell.
void AppendCells(Prediction& prediction, const Dataset& data, const Batch& batch,
                 std::vector<std::string>& lines) {
  const Prediction::Best best =
      FLAGS_top_k > 0 ? prediction.Top(batch.feed, FLAGS_top_k)
                      : Prediction::Best{prediction.width(), {}, prediction.Values(batch.feed)};
  for (size_t i = 0; i < best.scores.size(); ++i) {
    const int row = batch.rows[i / best.count];
    if (!std::isfinite(best.scores[i])) {
      Fail(data.path, ":", data.lines.empty() ? row + 1 : data.lines[row],
           ": the prediction for this row is not finite. Check it for values far beyond those of "
           "the training data.");
    }
    std::string& line = lines[row];
    if (!best.classes.empty()) line += AsCell(prediction.ClassName(best.classes[i])) + '\t';
    Append(line, best.scores[i]);
    line += '\t';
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
  Prediction prediction(model, FLAGS_output_layer.empty()
                                   ? PredictionNode(model.config, graph)
                                   : graph.Find(FLAGS_output_layer, "--output_layer: "));

  Table table = ReadTable(model.config, data_path);
  std::optional<TextColumn> ids;
  if (!FLAGS_id_column.empty()) ids = table.Text(FLAGS_id_column, "--id_column");
  const Dataset data = EncodeWithNotes(model, std::move(table), prediction.targets());
  Batcher batches = BatchesForReading(model.network, data, opened.devices.host());
  // A query's rows may lie apart in the file, so a line waits for those before it.
  std::vector<std::string> lines(data.num_rows);
  for (int batch = 0, next = 0; batch < batches.num_batches() && std::cout; ++batch) {
    AppendCells(prediction, data, batches.Get(batch), lines);
    for (; next < data.num_rows && !lines[next].empty(); ++next) {
      std::string line = std::move(lines[next]);
      line.back() = '\n';
      if (ids) std::cout << AsCell((*ids)[next]) << '\t';
      std::cout << line;
    }
  }
  return 0;
}

}  // namespace paddle_mini
