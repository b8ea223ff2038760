#include "trainer/run/verdict.h"

#include <set>

#include "trainer/eval/baseline.h"

namespace paddle_mini {
namespace {

// Opposite draws cancel only to within rounding.
std::string Figure(double value) { return Short(std::abs(value) < 1e-15 ? 0 : value, 4); }

std::string Verdict(const Metric& metric, const Baseline& baseline, const std::string& name,
                    int64_t rows) {
  const std::string figures = Cat(metric.name, " on ", name, " is ", Figure(metric.value), ", and ",
                                  baseline.method, " gives ", Figure(baseline.value));
  const bool is_error = metric.better == Metric::Better::kLower;
  const double lead = is_error ? baseline.value - metric.value : metric.value - baseline.value;
  // A model that has learned only a constant lands just beside the baseline, on either side.
  const double tie = baseline.spread / 4 + std::abs(baseline.value) * (is_error ? 1e-2 : 1e-6);
  if (!(lead > tie)) {
    return Cat("warning: the model is no better than a plain baseline: ", figures,
               ". Try another learning_rate or more passes, and check that the features bear on "
               "the label.");
  }
  const double share = is_error ? 0 : std::clamp(baseline.value, 0.0, 1.0);
  const double noise = baseline.spread > 0
                           ? baseline.spread
                           : std::sqrt(share * (1 - share) / static_cast<double>(rows));
  return lead > 2 * noise
             ? figures
             : Cat(figures, "; on ", Count(rows, "row"), ", that difference may be chance");
}

}  // namespace

std::vector<std::string> CompareWithBaseline(const Metrics& metrics, TestSet& data,
                                             const std::string& name, CpuDevice& host) {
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
            MeasureBaseline(*choice, metric.name, data, host)) {
      judged.insert(choice->inputs[0]);
      lines.push_back(Verdict(metric, *baseline, name, data.num_rows()));
    }
  }
  return lines;
}

}  // namespace paddle_mini
