#include "trainer/eval/test_result.h"

#include <algorithm>
#include <map>

#include "model/pretrained/text_encoder.h"
#include "model/row_weighing.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// What each sample added to an evaluator's totals. Its own Finish turns any such sums into metrics,
// so every evaluator that has totals gets intervals, a plugin's too.
class TermLog {
 public:
  TermLog(Evaluator& evaluator, bool keeps_samples) : evaluator_(evaluator) {
    constexpr size_t kMostKeptTerms = 16;  // Counts for each of many classes say little of one row.
    evaluator.totals()->ReportSamples([this, keeps_samples](std::span<const double> terms) {
      sums_.Add(terms);
      if (keeps_samples && terms.size() <= kMostKeptTerms)
        samples_.insert(samples_.end(), terms.begin(), terms.end());
    });
  }

  // These come after the evaluator has finished.
  Interval IntervalOf(const std::string& metric) {
    std::vector<double> values;
    sums_.Resample([&](std::span<const double> sums) { values.push_back(Measure(sums, metric)); });
    return Interval::Of(std::move(values));
  }

  std::vector<double> OfSamples(const std::string& metric) {
    const size_t width = evaluator_.totals()->sums().size();
    std::vector<double> values;
    for (size_t first = 0; first < samples_.size(); first += width)
      values.push_back(Measure(std::span(samples_).subspan(first, width), metric));
    return values;
  }

 private:
  double Measure(std::span<const double> sums, const std::string& metric) {
    evaluator_.totals()->sums().Upload(sums);
    return ValueOf(evaluator_.Finish(), metric);
  }

  Evaluator& evaluator_;
  SampleSums sums_;
  std::vector<double> samples_;
};

// The guesses come from the test data's own labels, so they are the best that a constant can do.
void AddBaselines(TestSet& data, CpuDevice& host, std::vector<Estimate>& estimates) {
  const Phase phase("measuring a baseline");
  const bool recommends = data.model().interactions.has_value();
  const Metrics of_popular = recommends ? MeasurePopularity(data) : Metrics();
  LabelSummaries labels;
  data.ForEachPart([&](const Dataset& part) {
    if (!recommends) SummariseLabels(data.model().network, part, data.num_rows(), labels);
  });
  for (Estimate& estimate : estimates) {
    const Metric& metric = estimate.metric;
    const EvaluatorChoice* choice = data.meter().ChoiceOf(metric.name);
    if (!choice || metric.better == Metric::Better::kNeither || std::isnan(metric.value)) continue;
    estimate.baseline = recommends ? Baseline{kPopularity, ValueOf(of_popular, metric.name)}
                                   : MeasureBaseline(*choice, metric.name, labels, data, host);
  }
}

std::string SampleNoun(const Model& model, const Table& table) {
  if (model.interactions) return "user";
  if (table.queries.empty()) return "row";
  return table.query_column.empty() && ReadsWholeSequences(model.network.graph()) ? "sequence"
                                                                                  : "query";
}

}  // namespace

Metrics TestResult::metrics() const {
  Metrics all;
  for (const Estimate& estimate : estimates) all.push_back(estimate.metric);
  return all;
}

const Estimate& TestResult::headline() const {
  const auto found = std::ranges::find_if(estimates, [](const Estimate& estimate) {
    const Metric& metric = estimate.metric;
    return metric.name != "cost" && metric.better != Metric::Better::kNeither &&
           !std::isnan(metric.value);
  });
  return found == estimates.end() ? estimates.front() : *found;
}

std::vector<std::vector<std::string>> TestResult::Rows() const {
  std::vector<std::vector<std::string>> rows = {{"metric", "value", "95% interval", "baseline"}};
  // Antithetic draws cancel only to within rounding.
  const auto figure = [](double value) { return Short(std::abs(value) < 1e-15 ? 0 : value); };
  for (const auto& [metric, interval, baseline, of_samples] : estimates) {
    if (metric.better == Metric::Better::kNeither) continue;
    rows.push_back(
        {metric.name, std::isnan(metric.value) ? "undefined" : figure(metric.value),
         std::isnan(interval.low) ? "" : Cat(figure(interval.low), " to ", figure(interval.high)),
         baseline ? Cat(figure(baseline->value), " by ", baseline->method) : ""});
  }
  return rows;
}

TestResult TestModel(const Model& model, Source source, TestRequest request, bool seeks_baselines,
                     CpuDevice& host) {
  const Graph& graph = model.network.graph();
  if (graph.objective_nodes().empty() && !BertInputsOf(graph).empty()) {
    Fail(model.config.source.At(),
         "it was imported, so it has no cost to test. Give --corpus and --qrels to evaluate "
         "search. For other tasks, `train` a config with --pretrained and --num_passes=0.");
  }
  TestResult result{{}, SampleNoun(model, source.table)};
  TestSet data(model, std::move(source), Purpose::kTesting, host, Ranks::Alone(),
               std::move(request));
  if (!data.request().metrics.empty() && data.meter().evaluators().empty())
    Fail(
        "--metrics: none of them applies to any of the model's tasks. `show` lists those that do.");
  std::map<const Evaluator*, TermLog> logs;
  for (const auto& evaluator : data.meter().evaluators()) {
    if (evaluator->totals())
      logs.try_emplace(evaluator.get(), *evaluator, data.request().names_samples);
  }

  const Phase phase("testing");
  for (Metric& metric : data.Measure()) result.estimates.push_back({std::move(metric)});
  result.sample_names = data.sample_names();
  result.notes = data.notes();
  for (auto& [metric, interval, baseline, of_samples] : result.estimates) {
    const Evaluator* evaluator = data.meter().EvaluatorOf(metric.name);
    if (!evaluator || metric.better == Metric::Better::kNeither || std::isnan(metric.value))
      continue;
    const auto log = logs.find(evaluator);
    interval = log == logs.end() ? Interval::Of(evaluator->Resample())
                                 : log->second.IntervalOf(metric.name);
    if (log != logs.end()) of_samples = log->second.OfSamples(metric.name);
    if (of_samples.size() != result.sample_names.size()) of_samples.clear();
  }
  try {
    if (seeks_baselines) AddBaselines(data, host, result.estimates);
  } catch (const Error& error) {
    result.notes.Add(Cat("the model could not be compared with a baseline. ", error.what()));
  }
  return result;
}

}  // namespace paddle_mini
