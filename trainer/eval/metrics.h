#pragma once

#include <string>
#include <vector>

namespace paddle_mini {

struct Metric {
  enum class Better { kHigher, kLower, kNeither };

  std::string name;
  double value;  // NaN where it is undefined, as AUC is with one class.
  Better better;

  bool Beats(const Metric& other) const;
};

// The cost comes first.
using Metrics = std::vector<Metric>;

// NaN if none has that name.
double ValueOf(const Metrics& metrics, const std::string& name);

// What a pass is judged by: the first evaluator's result that is defined, or else the cost.
const Metric& Headline(const Metrics& metrics);

// {"cost": 0.44, "accuracy": 0.84}
std::string ToJson(const Metrics& metrics);

// cost 0.44, accuracy 0.84
std::string ToText(const Metrics& metrics);

}  // namespace paddle_mini
