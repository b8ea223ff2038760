#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "paddle_mini/gradient_check.h"

namespace paddle_mini {
namespace {

// Every row adds kinks and rounding, and none adds proof.
constexpr int kSamples = 4;

int CheckConfig(const Config& config) {
  Devices devices(config);
  const Trial trial = PrepareTrial(config, kSamples, devices);
  PrintWarnings(trial.network);
  WarnOfDataProvider(config);
  const GradientReport report = CheckGradients(trial.network, config.proto.seed(), trial.feed);
  if (report.items.empty())
    Fail(config.source.At(),
         "it has no trainable parameter and no dense input, so nothing to check.");
  std::cout << report.Table();
  return report.passed() ? 0 : 1;
}

int CheckExamples(const Config& config, const std::vector<std::string>& types) {
  Devices devices(config);
  std::vector<std::string> failed;
  for (const std::string& type : types) {
    const GradientReport report =
        CheckGradients(ExampleNetwork(type, devices.main()), config.proto.seed());
    std::cout << type << '\n' << report.Table() << '\n';
    if (!report.passed()) failed.push_back(type);
  }
  std::cout << (failed.empty() ? Count(types.size(), "layer type") + " passed."
                               : "FAILED: " + Join(failed, ", "))
            << '\n';
  return failed.empty() ? 0 : 1;
}

}  // namespace

int CheckgradVerb(const Arguments& arguments) {
  if (IsGiven("config") + IsGiven("layer") + FLAGS_all != 1)
    Fail("`checkgrad` needs exactly one of --config, --layer and --all.");
  if (IsGiven("config")) return CheckConfig(ConfigFromFlags(arguments));
  return CheckExamples(ApplyFlags(Config(), arguments),
                       FLAGS_all ? LayerRegistry::Types() : std::vector{FLAGS_layer});
}

}  // namespace paddle_mini
