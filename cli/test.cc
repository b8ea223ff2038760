#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/eval/test_set.h"

namespace paddle_mini {

int TestVerb(const Arguments& arguments) {
  const std::string data_path = Required("test_data");
  const VerbProgress progress(/*prints_meanwhile=*/false);
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  CpuDevice& host = opened.devices.host();
  TestSet data(model, OpenTestData(model, data_path, host), Purpose::kTesting, host);
  const Phase phase("testing");
  const Metrics metrics = data.Measure();
  PrintNotes(data.notes().Lines());
  std::cout << ToJson(metrics) << '\n';
  return 0;
}

}  // namespace paddle_mini
