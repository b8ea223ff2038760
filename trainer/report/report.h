#pragma once

#include "trainer/eval/test_result.h"

namespace paddle_mini {

struct ReportSubject {
  std::string model_path;  // As it was given. The learning curves are read from beside it.
  std::string data_path;
  const TestResult& result;  // It has to name its samples.
};

// One HTML page that needs no other file, and runs no script.
std::string DrawReport(const ReportSubject& subject);
// The same, with the sections that run the model again on the `data` that gave the result.
std::string DrawReport(const ReportSubject& subject, const Model& model, const Source& data,
                       const TestRequest& request, CpuDevice& host);

}  // namespace paddle_mini
