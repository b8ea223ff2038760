#include "trainer/report/report.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "data/io/split.h"
#include "model/model_file.h"
#include "model/pretrained/json_node.h"
#include "model/row_weighing.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/progress.h"
#include "trainer/report/importance.h"
#include "trainer/report/outcome_sections.h"

namespace paddle_mini {
namespace {

// The lines of metrics.jsonl. A refit has no validation, so its passes are left out.
std::vector<JsonNode> ReadPasses(const std::filesystem::path& model) {
  const bool is_in_run = model.filename() == kModelFileName;
  const std::string path = (is_in_run ? model.parent_path() : model) / kMetricsFileName;
  std::ifstream file(model.empty() ? "" : path);
  std::vector<JsonNode> passes;
  try {
    for (std::string line; std::getline(file, line);) {
      if (JsonNode pass = JsonNode::Parse(line, path); !pass["refit"]) passes.push_back(pass);
    }
  } catch (const Error&) {
    return passes;  // A run that is still going may have written half a line.
  }
  return passes;
}

void AddLearningCurves(const ReportSubject& subject, Page& page) {
  const std::vector<JsonNode> passes = ReadPasses(subject.model_path);
  if (passes.empty()) {
    return page.BeginSection("Learning curves",
                             "There are none, as the run's metrics.jsonl is not beside the model.");
  }
  const auto chart_of = [&](const std::string& metric) {
    Page::Chart chart{"pass", metric, {}};
    for (const auto& [key, name] :
         {std::pair("train", "training"), {"valid", "validation"}, {"test", "test"}}) {
      Page::Series series{name, {}};
      for (const JsonNode& pass : passes) {
        if (pass[key] && pass[key][metric])
          series.points.emplace_back(pass["pass"].Number(), pass[key][metric].Number());
      }
      chart.series.push_back(std::move(series));  // Even if empty, so that each keeps its colour.
    }
    return chart;
  };
  page.BeginSection(
      "Learning curve: cost",
      "The validation cost (loss) rises once the model overfits, so a run keeps its best pass.");
  page.AddChart(chart_of("cost"));
  const std::string& headline = subject.result.headline().metric.name;
  const Page::Chart chart = chart_of(headline);
  const auto is_empty = [](const Page::Series& series) { return series.points.empty(); };
  if (headline == "cost" || std::ranges::all_of(chart.series, is_empty)) return;
  page.BeginSection("Learning curve: " + headline, "Measured after each pass (epoch).");
  page.AddChart(chart);
}

Page BeginReport(const ReportSubject& subject) {
  const TestResult& result = subject.result;
  const std::string& noun = result.sample_noun;
  Page page(
      Cat(subject.model_path.empty() ? "A model" : subject.model_path, " on ", subject.data_path),
      Cat("Tested on ", Count(result.sample_names.size(), noun, noun == "query" ? "queries" : ""),
          " by paddle_mini."));
  page.BeginSection("Metrics",
                    "The confidence interval shows how much a value may vary on other data of this "
                    "size. The baseline is the metric's value with no model.",
                    /*is_wide=*/true);
  page.AddTable(result.Rows());
  Metrics counts = result.metrics();
  std::erase_if(counts,
                [](const Metric& metric) { return metric.better != Metric::Better::kNeither; });
  if (!counts.empty()) page.AddParagraph(Cat("Counts: ", ToText(counts), "."));
  for (const std::string& note : result.notes.Lines()) page.AddParagraph("Note: " + note);
  AddLearningCurves(subject, page);
  return page;
}

void AddWorstSamples(const TestResult& result, Page& page) {
  constexpr size_t kMostSamples = 15;
  const Estimate& headline = result.headline();
  const std::vector<double>& values = headline.of_samples;
  std::vector<size_t> order;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) order.push_back(i);
  }
  if (order.empty()) return;
  const double sign = headline.metric.better == Metric::Better::kLower ? -1 : 1;
  std::ranges::stable_sort(order, {}, [&](size_t i) { return sign * values[i]; });
  const auto tied = std::ranges::count(values, values[order[0]]);
  order.resize(std::min(order.size(), kMostSamples));
  Page::Cells rows = {{result.sample_noun, headline.metric.name}};
  for (const size_t i : order) rows.push_back({result.sample_names[i], Short(values[i])});
  page.BeginSection(
      result.sample_noun == "query" ? "Worst queries" : Cat("Worst ", result.sample_noun, "s"),
      Cat(tied > 1 ? Cat("The worst value is shared by ", tied, ". ") : "",
          "--per_query writes the values of all."));
  page.AddTable(rows);
}

void AddCutOffs(const Model& model, const Source& data, CpuDevice& host, Page& page) {
  constexpr int kCutOffs[] = {1, 2, 3, 5, 10, 15, 20};
  TestRequest request;
  for (const int k : kCutOffs) request.metrics.push_back(Cat("ndcg@", k));
  const TestResult result = TestModel(model, data, request, /*seeks_baselines=*/true, host);
  Page::Series own{"model", {}}, plain{"", {}};
  for (const int k : kCutOffs) {
    const auto found = std::ranges::find_if(result.estimates, [&](const Estimate& estimate) {
      return estimate.metric.name.ends_with(Cat("ndcg@", k));
    });
    if (found == result.estimates.end()) return;
    own.points.emplace_back(k, found->metric.value);
    if (!found->baseline) continue;
    plain.name = found->baseline->method;
    plain.points.emplace_back(k, found->baseline->value);
  }
  page.BeginSection("NDCG by cut-off",
                    "How good the lists are when only their top positions count.");
  page.AddChart({"cut-off", "NDCG", {own, plain}});
}

void AddImportances(const Importances& found, const Metric& metric, Page& page) {
  if (found.of_columns.empty()) return;
  std::vector<Page::Bar> bars;
  for (const auto& [name, loss] : found.of_columns) bars.push_back({name, loss});
  page.BeginSection(
      "Permutation importance",
      Cat("How much worse ", metric.name, " gets when a column is shuffled, on ",
          Count(found.rows, "row"), ". Strongly correlated columns all look less important."));
  page.AddBars(bars);
}

bool RanksLists(const Model& model) {
  if (model.interactions) return true;
  const Graph& graph = model.network.graph();
  return std::ranges::any_of(graph.data_nodes(),
                             [&](int node) { return graph.KindOf(node) == InputKind::kRelevance; });
}

std::vector<Outcomes> OutcomesOfTasks(const Model& model, const Table& table, CpuDevice& host) {
  std::set<int> scored;
  for (const EvaluatorChoice& choice : ChooseEvaluators(model.network.graph()))
    scored.insert(choice.inputs[0]);
  std::vector<Outcomes> tasks;
  for (const int node : scored) {
    std::optional<Outcomes> task = FindOutcomes(model, node, table, host);
    if (task && std::ranges::count(tasks, task->column, &Outcomes::column) == 0)
      tasks.push_back(std::move(*task));
  }
  return tasks;
}

}  // namespace

std::string DrawReport(const ReportSubject& subject) {
  Page page = BeginReport(subject);
  AddWorstSamples(subject.result, page);
  return page.Finish();
}

std::string DrawReport(const ReportSubject& subject, const Model& model, const Source& data,
                       const TestRequest& request, CpuDevice& host) {
  constexpr int kMostRows = 50'000;
  const Phase phase("drawing the report");
  Page page = BeginReport(subject);
  if (RanksLists(model)) AddCutOffs(model, data, host, page);
  if (model.interactions) {
    AddWorstSamples(subject.result, page);
    return page.Finish();
  }
  Table table = SampleOf(data, kMostRows);
  const bool is_sample = data.stream || table.num_rows < data.table.num_rows;
  DropWeightless(WeighingOf(model, table), table);
  const Metric& headline = subject.result.headline().metric;
  AddImportances(MeasureImportances(model, table, request, headline, host), headline, page);

  const std::vector<Outcomes> tasks = OutcomesOfTasks(model, table, host);
  const auto suffix = [&](const Outcomes& task) {
    return Cat(tasks.size() > 1 ? ": " + task.column : "",
               is_sample ? Cat(", on a sample of ", Count(table.num_rows, "row")) : "");
  };
  for (const Outcomes& task : tasks) AddOutcomeCharts(task, suffix(task), page);
  for (const Outcomes& task : tasks) AddWorstRows(task, table, suffix(task), page);
  if (tasks.empty()) AddWorstSamples(subject.result, page);
  return page.Finish();
}

}  // namespace paddle_mini
