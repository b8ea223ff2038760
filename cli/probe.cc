#include "paddle_mini/check/probe.h"

#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {

int ProbeVerb(const Arguments& arguments) {
  const Config config = ConfigFromFlags(arguments);
  Devices devices(config);
  const ProbeResult result =
      Probe(config, ReadSmallFile(Required("feed"), "feed"), FLAGS_feed, devices.main());
  PrintEach(std::cerr, "warning", result.warnings);
  std::cout << result.ToJson() << '\n';
  return 0;
}

}  // namespace paddle_mini
