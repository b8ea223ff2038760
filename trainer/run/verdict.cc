#include "trainer/run/verdict.h"

#include <set>

#include "trainer/eval/baseline.h"

namespace paddle_mini {
namespace {

// Antithetic draws cancel only to within rounding.
std::string Figure(double value) { return Short(std::abs(value) < 1e-15 ? 0 : value, 4); }

// An outlier adds equally to the model's error and the baseline's, so it says nothing about their
// difference.
double ScaleOfErrors(const Baseline& baseline) {
  return std::min(baseline.value, baseline.typical_error);
}

// A rough standard error of the difference, for a model that knows no more than the baseline. Two
// such errors on the same rows mostly rise and fall together, which the quarter allows for.
double ChanceLead(const Metric& metric, const Baseline& baseline) {
  if (baseline.spread > 0) return baseline.spread;
  const double share = std::clamp(baseline.value, 0.0, 1.0);
  const double of_row = metric.better == Metric::Better::kLower ? ScaleOfErrors(baseline) / 4
                                                                : std::sqrt(share * (1 - share));
  return of_row / std::sqrt(static_cast<double>(baseline.rows));
}

std::string Verdict(const Metric& metric, const Baseline& baseline, const std::string& name) {
  std::string figures = Cat(metric.name, " on ", name, " is ", Figure(metric.value), ", and ",
                            baseline.method, " gives ", Figure(baseline.value));
  const bool is_error = metric.better == Metric::Better::kLower;
  const double lead = is_error ? baseline.value - metric.value : metric.value - baseline.value;
  // A model that has learned only a constant lands just beside the baseline, on either side.
  const bool is_ahead =
      lead > baseline.spread / 4 + (is_error ? 1e-3 * ScaleOfErrors(baseline) : 1e-6);
  if (is_ahead && lead > 2 * ChanceLead(metric, baseline)) return figures;
  const std::string remark =
      is_ahead ? Cat("; on ", Count(baseline.rows, "row"), ", that difference may be chance") : "";
  // On a handful of rows, even a good score could be chance.
  constexpr int64_t kEnoughRows = 30;
  const bool is_perfect = metric.value == (is_error ? 0 : 1);
  if (is_ahead && (baseline.rows < kEnoughRows || is_perfect)) return figures + remark;
  return Cat("warning: the model is no better than a plain baseline: ", figures, remark,
             is_perfect ? ". It takes harder data or a stricter metric to tell them apart."
                        : ". Try another learning_rate or more passes, and check that the features "
                          "are related to the label.");
}

}  // namespace

std::vector<std::string> CompareWithBaseline(const Metrics& metrics, const LabelSummaries& labels,
                                             TestSet& data, const std::string& name,
                                             CpuDevice& host) {
  std::vector<std::string> lines;
  Meter meter(data.model().network, /*training=*/false);
  meter.Finish(1);  // It learns which evaluator gives which metric.
  std::set<int> judged;
  for (const Metric& metric : metrics) {
    const EvaluatorChoice* choice = meter.ChoiceOf(metric.name);
    if (!choice || metric.better == Metric::Better::kNeither || std::isnan(metric.value) ||
        judged.contains(choice->inputs[0]))
      continue;
    if (const std::optional<Baseline> baseline =
            MeasureBaseline(*choice, metric.name, labels, data, host)) {
      judged.insert(choice->inputs[0]);
      lines.push_back(Verdict(metric, *baseline, name));
    }
  }
  if (data.model().interactions && meter.evaluators().size() > 1 && !lines.empty())
    lines.insert(lines.begin(), "the most popular items give " + ToText(MeasurePopularity(data)));
  return lines;
}

}  // namespace paddle_mini
