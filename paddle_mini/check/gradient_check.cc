#include "paddle_mini/check/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "math/random.h"
#include "paddle_mini/check/checked_objective.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/config/config.h"

namespace paddle_mini {
namespace {

constexpr double kTolerance = 0.002;        // Of the value's own gradient.
constexpr double kSharedTolerance = 0.001;  // Of the largest gradient beside it.
constexpr double kRounding = 0x1p-22;       // Of a float that took a few steps to compute.
// Terms that should cancel leave a residue, so no variable counts as smaller than this beside
// others.
constexpr double kNegligible = 0.002;
constexpr int kStepSizes = 12;
constexpr int kPointsTried = 3;
constexpr size_t kMostValues = 48;
constexpr int kRandomSamples = 6;

// A parameter or a data layer, as a flat list of values to vary.
struct Variable {
  std::string name;
  std::vector<float> values;
  double scale;  // The size of a change that is no longer small.
  std::function<void(size_t index, float value)> set;
  std::function<std::vector<float>()> gradient;
};

struct Difference {
  double slope;  // Central.
  double bend;   // The slope on the right less that on the left.
  double noise;
};

struct Verdict {
  enum { kAgrees, kDiffers, kKink } kind = kKink;
  double numeric = 0;
  double analytic = 0;
  bool confirmed = false;  // It differs, at several points.
};

class Checker {
 public:
  // `largest_of_all` is the largest gradient of any variable.
  Checker(CheckedObjective& objective, const Variable& variable, double largest_of_all,
          uint64_t seed)
      : objective_(objective),
        variable_(variable),
        random_(SubKey(seed, variable.name)),
        largest_(kNegligible * largest_of_all) {}

  GradientReport::Item Run() {
    GradientReport::Item item{.name = variable_.name};
    objective_.Differentiate();
    const std::vector<float> gradient = variable_.gradient();
    for (const float slope : gradient) largest_ = std::max<double>(largest_, std::abs(slope));
    if (!std::ranges::all_of(gradient, [](float slope) { return std::isfinite(slope); })) {
      item.problem = "its gradient is not finite.";
      return item;
    }
    for (const size_t index : Choose(gradient)) {
      CheckValue(index, gradient[index], item);
      if (!item.problem.empty()) return item;
    }
    if (item.checked == 0 && !gradient.empty())
      item.problem = "the output is not smooth enough with respect to it for a check.";
    return item;
  }

 private:
  // Half where an error would matter most, and half anywhere, in case a gradient is missing.
  std::vector<size_t> Choose(const std::vector<float>& gradient) {
    std::vector<size_t> indices(gradient.size());
    std::iota(indices.begin(), indices.end(), 0);
    if (indices.size() <= kMostValues) return indices;
    std::ranges::partial_sort(indices, indices.begin() + kMostValues / 2, std::greater(),
                              [&](size_t i) { return std::abs(gradient[i]); });
    for (size_t i = kMostValues / 2; i < kMostValues; ++i)
      indices[i] = random_.Bits() % gradient.size();
    indices.resize(kMostValues);
    return indices;
  }

  void CheckValue(size_t index, double analytic, GradientReport::Item& item) {
    const float original = variable_.values[index];
    const double reach = std::max<double>(variable_.scale, std::abs(original)) / 16;
    Verdict verdict = Compare(index, original, reach, analytic);
    const bool moves = verdict.kind != Verdict::kAgrees;
    for (const double side : {reach, -reach}) {
      if (!moves || verdict.confirmed) break;
      const Verdict nearby = CompareNearby(index, original, side);
      if (nearby.kind != Verdict::kKink) verdict = nearby;
    }
    variable_.set(index, original);
    if (moves) objective_.Differentiate();
    if (verdict.confirmed) {
      item.problem = Cat("at value ", index, " Backward gives ", Short(verdict.analytic),
                         ", but finite differences give ", Short(verdict.numeric), ".");
    } else if (moves) {
      ++item.stepped_round;
    }
    if (!verdict.confirmed && verdict.kind != Verdict::kAgrees) return;
    ++item.checked;
    const double size = std::max(largest_, std::abs(verdict.numeric));
    if (size > 0)
      item.worst_error =
          std::max(item.worst_error, std::abs(verdict.numeric - verdict.analytic) / size);
  }

  // Looks on one side of a value. A disagreement has to recur, since many small kinks can pass for
  // a slope.
  Verdict CompareNearby(size_t index, float center, double side) {
    Verdict differing;
    int count = 0;
    for (int point = 0; point < kPointsTried; ++point) {
      const auto moved = static_cast<float>(center + side * random_.Uniform(0.2, 1));
      variable_.set(index, moved);
      objective_.Differentiate();
      const Verdict verdict = Compare(index, moved, std::abs(side), variable_.gradient()[index]);
      if (verdict.kind == Verdict::kAgrees) return verdict;
      if (verdict.kind == Verdict::kDiffers && ++count >= 2) differing = verdict;
    }
    differing.confirmed = count >= 2;
    return differing;
  }

  // Halves the step until two estimates in a row agree, as they do where there is no kink.
  Verdict Compare(size_t index, float center, double step, double analytic) {
    const std::vector<double> middle = objective_.Terms();
    Verdict verdict;
    Difference coarse = Measure(index, center, step, middle);
    for (int size = 1; size < kStepSizes; ++size) {
      const Difference fine = Measure(index, center, step /= 2, middle);
      const double numeric = (4 * fine.slope - coarse.slope) / 3;  // Richardson's extrapolation.
      const double error = std::abs(numeric - analytic);
      const double tolerance = kTolerance * std::abs(analytic) + kSharedTolerance * largest_;
      const double roughness =
          std::abs(fine.slope - coarse.slope) + std::abs(coarse.bend - 2 * fine.bend);
      const bool smooth =
          roughness <= std::max(tolerance, kTolerance * std::abs(numeric)) / 2 + 4 * fine.noise;
      if (smooth && error <= tolerance) return {Verdict::kAgrees, numeric, analytic};
      // Smaller steps are noisier, so their allowance for noise may not overrule a larger one.
      if (smooth && verdict.kind == Verdict::kKink) {
        if (error <= tolerance + 2 * fine.noise) return {Verdict::kAgrees, numeric, analytic};
        verdict = {Verdict::kDiffers, numeric, analytic};
      }
      if (verdict.kind == Verdict::kDiffers && fine.noise > tolerance) break;
      coarse = fine;
    }
    return verdict;
  }

  Difference Measure(size_t index, float center, double step, const std::vector<double>& middle) {
    const auto above = static_cast<float>(center + step), below = static_cast<float>(center - step);
    variable_.set(index, above);
    const std::vector<double> high = objective_.Terms();
    variable_.set(index, below);
    const std::vector<double> low = objective_.Terms();
    double rise = 0, fall = 0, squares = 0;
    for (size_t i = 0; i < middle.size(); ++i) {
      rise += high[i] - middle[i];
      fall += middle[i] - low[i];
      if (high[i] != middle[i] || low[i] != middle[i]) squares += middle[i] * middle[i];
    }
    const double right = rise / (double{above} - center), left = fall / (double{center} - below);
    return {(right + left) / 2, right - left, kRounding * std::sqrt(squares) / step};
  }

  CheckedObjective& objective_;
  const Variable& variable_;
  Random random_;
  double largest_;
};

// Weights of zero would hide the gradients that pass through them.
Weights LivelyWeights(const Network& network, uint64_t seed, bool positive) {
  std::vector<Parameter> parameters = network.parameters();
  for (Parameter& parameter : parameters) {
    if (parameter.initial_std == 0) parameter.initial_std = 0.3f;
    parameter.initial_uniform |= positive;
    if (positive) parameter.initial_mean = 1.5f * parameter.initial_std;
  }
  return InitialWeights(network.device(), parameters, seed);
}

std::vector<Variable> ListVariables(const Network& network, Weights& weights, Feed& feed,
                                    CheckedObjective& objective) {
  std::vector<Variable> variables;
  for (size_t i = 0; i < feed.size(); ++i) {
    const DataSlot& slot = network.data()[i];
    const bool continuous =
        slot.kind < InputKind::kRelevance && (slot.is_model_input || IsLabel(slot.kind));
    if (slot.shape.form != Form::kDense || !continuous) continue;
    std::vector<float>& values = feed[i].values;
    const double squares =
        std::inner_product(values.begin(), values.end(), values.begin(), 0.0, std::plus(),
                           [](double a, double b) { return a * b; });
    variables.push_back({slot.name, values,
                         squares > 0 ? std::sqrt(squares / static_cast<double>(values.size())) : 1,
                         [&values](size_t index, float value) { values[index] = value; },
                         [&objective, &slot] { return objective.DataGradient(slot.node); }});
  }
  for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
    if (network.parameters()[i].is_static) continue;
    Matrix& values = weights[i];
    variables.push_back({network.parameters()[i].name, Download(values), 1,
                         [&values](size_t index, float value) {
                           values.device().Upload(values.data() + index, &value, sizeof value);
                         },
                         [&objective, i] { return objective.ParameterGradient(i); }});
  }
  return variables;
}

double LargestGradient(const std::vector<Variable>& variables) {
  float largest = 0;
  for (const Variable& variable : variables) {
    for (const float slope : variable.gradient()) {
      if (std::isfinite(slope)) largest = std::max(largest, std::abs(slope));
    }
  }
  return largest;
}

}  // namespace

bool GradientReport::passed() const {
  return std::ranges::all_of(items, [](const Item& item) { return item.problem.empty(); });
}

std::string GradientReport::Table() const {
  std::vector<std::vector<std::string>> rows = {
      {"gradient of", "checked", "kinks", "worst error", "result"}};
  for (const Item& item : items) {
    rows.push_back({item.name, Cat(item.checked), Cat(item.stepped_round),
                    Short(100 * item.worst_error, 2) + "%",
                    item.problem.empty() ? "ok" : "FAILED: " + item.problem});
  }
  return Align(rows);
}

GradientReport CheckGradients(const Network& network, uint64_t seed, std::optional<Feed> feed) {
  // A logarithm or a root is defined only above zero.
  for (const bool positive : {false, true}) {
    Weights weights = LivelyWeights(network, seed, positive);
    Feed batch = feed ? *feed : RandomFeed(network, kRandomSamples, seed, positive);
    CheckedObjective objective(network, weights, batch, seed);
    objective.Differentiate();
    if (!std::ranges::all_of(objective.Terms(), [](double term) { return std::isfinite(term); }))
      continue;
    GradientReport report;
    const std::vector<Variable> variables = ListVariables(network, weights, batch, objective);
    const double largest = LargestGradient(variables);
    for (const Variable& variable : variables) {
      report.items.push_back(Checker(objective, variable, largest, seed).Run());
    }
    return report;
  }
  return {{{.name = "the output",
            .problem = "it is not finite, even with positive inputs and weights."}}};
}

Network ExampleNetwork(const std::string& type, Device& device) {
  const LayerSpec& spec = LayerRegistry::Find(type, "there is no layer type");
  return {Graph(ParseConfig(spec.example, Cat("the example of ", type))), {}, device};
}

}  // namespace paddle_mini
