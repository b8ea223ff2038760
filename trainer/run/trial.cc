#include "trainer/run/trial.h"

#include <numeric>
#include <ostream>

#include "data/data_checks.h"
#include "model/model.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

Trial PrepareTrial(const Config& config, int samples, Devices& devices, std::ostream& log) {
  Graph graph(config);
  const std::string& path = config.proto.data_config().train_data();
  if (path.empty()) return {Network(std::move(graph), {}, devices.main()), std::nullopt};
  CheckDataConfig(config, graph);
  Source source = OpenTrainingData(config, graph);
  Model model = FitModel(config, source, devices.main());
  std::vector<int> every_node(model.network.graph().num_nodes());
  std::iota(every_node.begin(), every_node.end(), 0);
  const Dataset data =
      PreprocessorOf(model, every_node, Purpose::kTraining)->Encode(std::move(source.table));
  PrintEach(log, "note", data.notes.Lines());
  Batcher batches(data, model.network.graph().takes_sequences(), samples, devices.host());
  batches.Shuffle(config.proto.seed());
  return {std::move(model.network), batches.Get(0).feed};
}

GradientReport CheckGradients(const Config& config, std::ostream& log) {
  // More rows add kinks and rounding error without making the check stronger.
  constexpr int kSamples = 4;
  Devices devices(config);
  const Trial trial = PrepareTrial(config, kSamples, devices, log);
  PrintEach(log, "warning", trial.network.warnings());
  GradientReport report = CheckGradients(trial.network, config.proto.seed(), trial.feed);
  if (report.items.empty())
    Fail(config.source.At(),
         "it has no trainable parameter and no dense input, so nothing to check.");
  return report;
}

}  // namespace paddle_mini
