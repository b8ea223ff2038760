#include "trainer/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// "s0:r0,s1:r1,...", as a function of the count that the s are compared with.
std::function<double(int64_t)> ReadSteps(const Config& config) {
  const std::string& text = config.proto.opt_config().learning_rate_args();
  std::map<int64_t, double> steps;
  for (const std::string_view step : Split(text, ',')) {
    const std::vector<std::string_view> parts = Split(step, ':');
    const int64_t until = Parse<int64_t>(Trim(parts[0])).value_or(-1);
    const double factor = parts.size() == 2 ? Parse<double>(Trim(parts[1])).value_or(-1) : -1;
    if (until <= (steps.empty() ? -1 : steps.rbegin()->first) ||
        !(factor >= 0 && std::isfinite(factor))) {
      Fail(config.source.At("opt_config.learning_rate_args"), "learning_rate_args is ", Quote(text),
           ", but needs increasing counts, each with a factor, as in \"1000:1,5000:0.1\".");
    }
    steps[until] = factor;
  }
  return [steps](int64_t count) {
    const auto found = steps.lower_bound(count);
    return found == steps.end() ? steps.rbegin()->second : found->second;
  };
}

// What multiplies learning_rate.
Schedule ReadDecay(const Config& config) {
  const OptimizationConfig& opt = config.proto.opt_config();
  const std::string& name = opt.learning_rate_schedule();
  const std::string where = config.source.At("opt_config.learning_rate_schedule");
  const double rate = opt.learning_rate(), a = opt.learning_rate_decay_a(),
               b = opt.learning_rate_decay_b();
  const auto by_samples = [&](bool valid, std::string_view need, auto factor) -> Schedule {
    if (!valid || !std::isfinite(a) || !std::isfinite(b)) {
      Fail(where, "the schedule ", Quote(name), " needs ", need, ", but learning_rate_decay_a is ",
           a, " and learning_rate_decay_b is ", b, ".");
    }
    return [factor](const Position& at) { return factor(static_cast<double>(at.samples)); };
  };
  if (name == "poly")
    return by_samples(a >= 0, "a of 0 or more", [=](double n) { return std::pow(1 + a * n, -b); });
  if (name == "caffe_poly") {
    return by_samples(a > 0 && b >= 0, "a above 0 and b of 0 or more",
                      [=](double n) { return n > a ? 0 : std::pow(1 - n / a, b); });
  }
  if (name == "exp")
    return by_samples(a > 0 && b > 0, "a and b above 0",
                      [=](double n) { return std::pow(a, n / b); });
  if (name == "discexp") {
    return by_samples(a > 0 && b > 0, "a and b above 0",
                      [=](double n) { return std::pow(a, std::floor(n / b)); });
  }
  if (name == "linear") {
    return by_samples(b >= 0 && rate > 0, "b of 0 or more, and a learning_rate",
                      [=](double n) { return std::max(rate - a * n, b) / rate; });
  }
  if (name == "manual")
    return [steps = ReadSteps(config)](const Position& at) { return steps(at.samples); };
  if (name == "pass_manual")
    return [steps = ReadSteps(config)](const Position& at) { return steps(at.pass); };
  if (name != "constant" && name != "cosine") {
    const std::vector<std::string> names = {"constant", "poly",   "caffe_poly",  "exp",   "discexp",
                                            "linear",   "manual", "pass_manual", "cosine"};
    Fail(where, "unknown learning_rate_schedule ", Quote(name), ". ", Suggest(name, names));
  }
  if (a != 0 || b != 0) {
    Fail(where, "the schedule ", Quote(name),
         " does not use learning_rate_decay_a or _b. Remove them, or choose another.");
  }
  if (name == "constant") return [](const Position&) { return 1.0; };
  return [](const Position& at) {
    return (1 + std::cos(std::numbers::pi * static_cast<double>(at.batch) /
                         static_cast<double>(at.total_batches))) /
           2;
  };
}

}  // namespace

Schedule ReadSchedule(const Config& config) {
  const OptimizationConfig& opt = config.proto.opt_config();
  return [decay = ReadDecay(config), rate = opt.learning_rate(),
          warmup = opt.warmup_batches()](const Position& at) {
    const double ramp =
        at.batch < warmup ? static_cast<double>(at.batch + 1) / static_cast<double>(warmup) : 1;
    return rate * ramp * decay(at);
  };
}

}  // namespace paddle_mini
