#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/test_set.h"

namespace paddle_mini {

int TestVerb(const Arguments& arguments) {
  const std::string data_path = Required("test_data");
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  Tester tester(model.network, model.weights, opened.devices.host());
  TestSet data(model, tester, OpenTestData(model, data_path), Purpose::kTesting);
  const Metrics metrics = data.Measure();
  PrintNotes(data.notes().Lines());
  std::cout << ToJson(metrics) << '\n';
  return 0;
}

}  // namespace paddle_mini
