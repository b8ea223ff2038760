#include "trainer/eval/metrics.h"

#include <algorithm>
#include <cmath>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

// Counts are exact. The rest were computed in floats, whose digits are all that mean anything.
bool IsCount(const Metric& metric) {
  return metric.better == Metric::Better::kNeither && metric.value == std::round(metric.value);
}

}  // namespace

bool Metric::Beats(const Metric& other) const {
  if (std::isnan(other.value)) return true;
  return better == Better::kHigher ? value > other.value : value < other.value;
}

double ValueOf(const Metrics& metrics, const std::string& name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? NAN : found->value;
}

const Metric& Headline(const Metrics& metrics) {
  const auto found = std::find_if(metrics.begin() + 1, metrics.end(), [](const Metric& metric) {
    return metric.better != Metric::Better::kNeither && !std::isnan(metric.value);
  });
  return found == metrics.end() ? metrics.front() : *found;
}

std::string ToJson(const Metrics& metrics) {
  std::vector<std::string> members;
  for (const Metric& metric : metrics) {
    members.push_back(
        Cat(Json(metric.name), ": ",
            IsCount(metric) ? Short(metric.value, 15) : Json(static_cast<float>(metric.value))));
  }
  return Cat("{", Join(members, ", "), "}");
}

std::string ToText(const Metrics& metrics) {
  std::vector<std::string> parts;
  for (const Metric& metric : metrics) {
    parts.push_back(Cat(
        metric.name, " ",
        std::isnan(metric.value) ? "undefined" : Short(metric.value, IsCount(metric) ? 15 : 4)));
  }
  return Join(parts, ", ");
}

}  // namespace paddle_mini
