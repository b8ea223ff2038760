#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/run/trial.h"

namespace paddle_mini {
namespace {

int CheckConfig(const Config& config) {
  WarnOfDataProvider(config);
  const GradientReport report = CheckGradients(config, std::cerr);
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
