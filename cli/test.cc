#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "trainer/meter.h"

namespace paddle_mini {

int TestVerb(const Arguments& arguments) {
  const std::string data_path = Required("test_data");
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  Tester tester(model.network, model.weights, opened.devices.host());
  const Dataset data = EncodeWithNotes(model, ReadTable(model.config, data_path), tester.targets());
  std::cout << ToJson(tester.Run(data)) << '\n';
  return 0;
}

}  // namespace paddle_mini
