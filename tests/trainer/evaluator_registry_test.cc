#include "math/cpu/cpu_device.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/layer.h"
#include "tests/support/devices.h"
#include "tests/support/runs.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {
namespace {

std::vector<float> MetricsOfModel(const std::string& model, const std::string& evaluator,
                                  Device& device) {
  const Network network = NetworkOf(model, device, ShapesFor(evaluator));
  Meter meter(network, /*training=*/false);
  const Weights weights = InitialWeights(device, network.parameters(), 1);
  Workspace workspace(network, weights, {.targets = meter.targets()});
  for (const int samples : {37, 5}) {
    const Feed feed = RandomFeed(network, samples, /*seed=*/samples);
    workspace.Load(feed);
    workspace.Forward();
    meter.Add(workspace);
  }
  std::vector<float> values;
  // A metric that is undefined for this data has to be so on both devices.
  for (const Metric& metric : meter.Finish(1))
    values.push_back(std::isnan(metric.value) ? -1 : static_cast<float>(metric.value));
  values.erase(values.begin());  // The cost would widen the tolerance of the rest.
  return values;
}

using EveryEvaluator = OnDevice;
PM_TEST_ON(EveryEvaluator, "gpu");

// An evaluator gets this test by being registered. It measures each layer's example that it
// accepts.
TEST_P(EveryEvaluator, AgreesWithTheCpu) {
  CpuDevice cpu;
  for (const std::string& evaluator : Registry<EvaluatorSpec>::Types()) {
    int accepted = 0;
    for (const std::string& layer : LayerRegistry::Types()) {
      const std::string model = Cat(LayerRegistry::Find(layer, "").example,
                                    " evaluators { type: ", Quote(evaluator), " }");
      std::vector<float> expected;
      try {
        expected = MetricsOfModel(model, evaluator, cpu);
      } catch (const Error&) {
        continue;
      }
      ++accepted;
      EXPECT_TRUE(AllNear(MetricsOfModel(model, evaluator, device()), expected, 1e-4))
          << evaluator << " of " << layer;
    }
    EXPECT_GT(accepted, 0) << evaluator << " accepts the inputs of no cost's example";
  }
}

}  // namespace
}  // namespace paddle_mini
