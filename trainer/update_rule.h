#pragma once

#include <cstring>

#include "math/launch.h"
#include "paddle_mini/registry.h"
#include "trainer/optim/update_call.h"

// What an optimiser's author needs. A rule is a small struct with
//   static constexpr int kStates;           how many numbers it keeps for each weight, up to 2;
//   Rule() = default;
//   Rule(const RuleSettings&, int64_t step) run on the host for each step, counted from 1;
//   float operator()(float gradient, float& first, float& second) const
// which updates that state and returns the direction to step against. Clipping, weight decay,
// momentum and the learning rate are applied around it.

namespace paddle_mini {

template <class Rule>
struct UpdateKernel {
  UpdateCall call;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int index, Lanes lanes) const {
    if (!call.weights.Has(index) || *call.objective - *call.objective != 0) return;
    const WeightSpan span = call.weights.At(index);
    if (constexpr int kRowsAhead = 4;
        call.weights.touched.count && call.weights.Has(index + kRowsAhead)) {
      const WeightSpan ahead = call.weights.At(index + kRowsAhead);
      PrefetchToWrite(ahead.values, span.count);
      Prefetch(ahead.gradient, span.count);
      for (int i = 0; i < Rule::kStates; ++i) PrefetchToWrite(ahead.states[i], span.count);
    }
    Rule rule;
    memcpy(static_cast<void*>(&rule), call.step->rule, sizeof rule);
    const float rate = call.step->rate * span.rate;
    float scale = call.step->gradient_scale;
    if (call.squared_norm)
      scale = Min(scale, static_cast<float>(call.most_norm / sqrt(*call.squared_norm)));

    const float direct_decay = call.decouples_decay ? span.decay : 0;
    const float decay = span.decay - direct_decay;
    const auto change = [&](int i) {
      const float gradient = Clamp(scale * span.gradient[i], -span.clipping, span.clipping);
      float unused = 0;
      const float direction =
          rule(gradient + decay * span.values[i], Rule::kStates > 0 ? span.states[0][i] : unused,
               Rule::kStates > 1 ? span.states[1][i] : unused);
      return rate * (direction + direct_decay * span.values[i]);
    };
    if (span.velocity) {
      lanes.For(span.count, [&](int i) {
        span.values[i] += span.velocity[i] = span.momentum * span.velocity[i] - change(i);
      });
    } else {
      lanes.For(span.count, [&](int i) { span.values[i] -= change(i); });
    }
    if (span.decay_l1 == 0) return;
    const float shrink = rate * span.decay_l1;
    lanes.For(span.count, [&](int i) { span.values[i] -= Clamp(span.values[i], -shrink, shrink); });
  }
};

template <class Rule>
struct RegisterUpdateRule {
  static_assert(sizeof(Rule) <= sizeof(StepValues::rule) && std::is_trivially_copyable_v<Rule>);

  explicit RegisterUpdateRule(UpdateRuleSpec spec) {
    spec.num_states = Rule::kStates;
    spec.prepare = [](const RuleSettings& settings, int64_t step, StepValues& values) {
      const Rule rule(settings, step);
      std::memcpy(values.rule, &rule, sizeof rule);
    };
    spec.update = [](Device& device, const UpdateCall& call) {
      ForEachRow(device, call.weights.count, 2 * int64_t{call.weights.typical_length},
                 UpdateKernel<Rule>{call});
    };
    Registry<UpdateRuleSpec>::Add(std::move(spec));
  }
};

}  // namespace paddle_mini
