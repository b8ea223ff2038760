#pragma once

#include <string>

#include "math/row_gradient.h"

// What the optimiser hands to an update rule.

namespace paddle_mini {

struct RuleSettings {
  float ada_epsilon;
  float ada_rou;
  double adam_beta1;
  double adam_beta2;
  float adam_epsilon;
};

// What changes from step to step. It is kept on the device, so a recorded step can be replayed.
struct StepValues {
  float rate;
  float gradient_scale;
  float rule[8];  // A byte copy of the update rule's struct.
};

// Neighbouring weights of one parameter, with what goes with them.
struct WeightSpan {
  float* values;
  const float* gradient;
  float* states[2];
  float* velocity;  // Null without momentum.
  int count;
  float rate;
  float momentum;
  float decay;
  float decay_l1;
  float clipping;

  // Moves on by so many weights, in all but the gradient.
  PM_HOST_DEVICE void Advance(int64_t offset) {
    values += offset;
    for (float*& state : states) state += state ? offset : 0;
    velocity += velocity ? offset : 0;
  }
};

// The spans to update: a list, or the touched rows of a table whose first row is spans[0].
struct WeightSpans {
  const WeightSpan* spans;
  int count;
  int typical_length;
  RowGradient::Touched touched = {};

  PM_HOST_DEVICE bool Has(int index) const { return !touched.count || index < *touched.count; }

  PM_HOST_DEVICE WeightSpan At(int index) const {
    if (!touched.count) return spans[index];
    WeightSpan row = spans[0];
    const int slot = touched.Slot(index);
    row.Advance(int64_t{touched.rows[slot]} * row.count);
    row.gradient = touched.values.Row(slot);
    return row;
  }
};

struct UpdateCall {
  WeightSpans weights;
  const StepValues* step;
  const double* objective;     // Nothing is updated unless this is finite.
  const double* squared_norm;  // Of all gradients, before gradient_scale. Null: there is no limit.
  float most_norm;
  bool decouples_decay = false;
};

// A learning_method.
struct UpdateRuleSpec {
  std::string type;
  bool takes_momentum = true;
  // RegisterUpdateRule fills in the rest.
  int num_states = 0;
  void (*prepare)(const RuleSettings&, int64_t step, StepValues&) = nullptr;
  void (*update)(Device&, const UpdateCall&) = nullptr;
  // Weight decay shrinks the weights directly, and the rule does not see it in the gradient.
  bool decouples_decay = false;
};

// On the CPU, adds to each span's gradient those that its row of `others` points to.
void AddToGradients(Device& device, const WeightSpans& weights, View<const float* const> others);

// Writes the sum of squares of each span's gradient, or 0 for a span that is not there.
void SquareGradients(Device& device, const WeightSpans& weights, MatrixView out);

}  // namespace paddle_mini
