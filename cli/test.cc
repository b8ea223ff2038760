#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/model_file.h"
#include "paddle_mini/base/files.h"
#include "trainer/report/report.h"

namespace paddle_mini {
namespace {

std::vector<std::filesystem::path> FilesThatAreRead() {
  std::vector<std::filesystem::path> paths = {FLAGS_index, FLAGS_qrels, FLAGS_model, FLAGS_config};
  for (const char* name : {kModelFileName, kCheckpointFileName, kMetricsFileName})
    paths.emplace_back(Cat(FLAGS_model, "/", name));
  for (const std::string& list : {FLAGS_test_data, FLAGS_corpus}) {
    if (list.empty()) continue;
    for (const std::string& file : ExpandFileList(list)) paths.emplace_back(file);
  }
  return paths;
}

void RequireNewOutput(const std::string& flag, const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  std::error_code ignored;
  for (const fs::path& input : FilesThatAreRead()) {
    if (fs::equivalent(path, input, ignored))
      Fail("--", flag, " would overwrite ", path, ", which the test needs. Give another name.");
  }
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, ignored))
    Fail("--", flag, ": there is no folder ", folder.string(), ". Make it, or give another name.");
}

std::string LinesOfSamples(const TestResult& result) {
  std::vector<const Estimate*> columns;
  std::vector<std::string> names = {result.sample_noun};
  for (const Estimate& estimate : result.estimates) {
    if (estimate.of_samples.empty()) continue;
    columns.push_back(&estimate);
    names.push_back(estimate.metric.name);
  }
  if (columns.empty()) {
    Fail("--per_query: none of these metrics has a value for one ", result.sample_noun,
         ". Give --metrics one that does, such as ndcg@10, accuracy or mae; or for a search, give "
         "--corpus and --qrels.");
  }
  std::string lines;
  for (size_t sample = 0; sample < result.sample_names.size(); ++sample) {
    std::string line = AsCell(result.sample_names[sample]);
    bool is_judged = false;
    for (const Estimate* column : columns) {
      const auto value = static_cast<float>(column->of_samples[sample]);
      is_judged |= !std::isnan(value);
      line += Cat('\t', std::isnan(value) ? "nan" : Cat(value));
    }
    if (is_judged) lines += line + '\n';
  }
  PrintNotes({Cat(FLAGS_per_query, ": its columns are ", Join(names, ", "), ".")});
  return lines;
}

}  // namespace

std::vector<std::string> AskedMetrics(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const std::string& list : arguments.All("metrics")) {
    for (const std::string_view name : Split(list, ',')) {
      if (std::ranges::count(names, Trim(name)) == 0) names.emplace_back(Trim(name));
    }
  }
  return names;
}

void PrintTestResult(const TestResult& result) {
  PrintNotes(result.notes.Lines());
  std::cerr << Align(result.Rows());
  Metrics metrics;
  for (const auto& [metric, interval, baseline, of_samples] : result.estimates) {
    metrics.push_back(metric);
    if (!FLAGS_intervals) continue;
    if (!std::isnan(interval.low)) {
      metrics.push_back({metric.name + "_low", interval.low, metric.better});
      metrics.push_back({metric.name + "_high", interval.high, metric.better});
    }
    if (baseline) metrics.push_back({metric.name + "_baseline", baseline->value, metric.better});
  }
  std::cout << ToJson(metrics) << std::endl;
}

void WritePerQuery(const TestResult& result) {
  if (!FLAGS_per_query.empty()) WriteTextFile(FLAGS_per_query, LinesOfSamples(result));
}

int TestVerb(const Arguments& arguments) {
  RequireNewOutput("per_query", FLAGS_per_query);
  RequireNewOutput("report", FLAGS_report);
  if (IsGiven("qrels") || IsGiven("corpus") || IsGiven("index")) return TestSearch(arguments);
  const std::string data_path = Required("test_data");
  const VerbProgress progress(/*prints_meanwhile=*/false);
  OpenedModel opened(arguments, data_path);
  const Model& model = opened.model;
  CpuDevice& host = opened.devices.host();
  const TestRequest request{.metrics = AskedMetrics(arguments),
                            .names_samples = !FLAGS_per_query.empty() || !FLAGS_report.empty()};
  // Reports a typo before the data is loaded.
  ChooseEvaluators(model.network.graph(), request.metrics);

  Source data = OpenTestData(model, data_path, host);
  const Source for_report = FLAGS_report.empty() ? Source() : data;
  const bool seeks_baselines =
      !data.stream || FLAGS_intervals || !FLAGS_report.empty() || !request.metrics.empty();
  const TestResult result = TestModel(model, std::move(data), request, seeks_baselines, host);
  PrintTestResult(result);
  if (!FLAGS_report.empty()) {
    WriteTextFile(FLAGS_report,
                  DrawReport({FLAGS_model, data_path, result}, model, for_report, request, host));
  }
  WritePerQuery(result);
  return 0;
}

}  // namespace paddle_mini
