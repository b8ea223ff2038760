#include "layers/sequence/recurrence.h"

#include <cmath>

#include "layers/sequence/timeline.h"
#include "math/dense.h"
#include "paddle_mini/base/error.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

enum Slot { kGates = Timeline::kSlots, kStates, kGateGradients, kStateGradients, kNoBias };

constexpr int kMostSize = 1 << 15;

}  // namespace

LayerSpec Recurrence::Spec(LayerSpec spec) {
  spec.inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true, .sequence = true}};
  spec.has_bias = true;
  spec.options.push_back(
      {"reversed", OptionType::kFlag, "false",
       "Runs from the last step to the first. Outputs stay in the input's order."});
  spec.independent_samples = true;
  return spec;
}

Recurrence::Recurrence(LayerSetup& setup, Layout layout)
    : layout_(layout),
      size_(setup.input(0).width / layout.input),
      reversed_(setup.options().Flag("reversed")) {
  const int width = setup.input(0).width;
  const auto declared = static_cast<int64_t>(setup.config().size());
  if (declared > 0 ? width != declared * layout.input : width % layout.input != 0) {
    setup.RejectInput(0,
                      declared > 0 ? Cat("width ", declared * layout.input)
                                   : Cat("width ", layout.input, " x size"),
                      "It has no input weights of its own: put an fc of that size before it.");
  }
  if (size_ > kMostSize)
    setup.Reject(
        "size", Cat("its size is ", size_, ", but may be up to ", kMostSize, ". Make it smaller."));
  setup.SetOutputWidth(size_);
  weight_ = setup.Weight(0, {size_, width, 1 / std::sqrt(static_cast<float>(size_))});
  bias_ = setup.Bias({.rows = 1, .cols = layout.bias * size_, .initial_std = 0});
}

Recurrence::Context Recurrence::ContextOf(LayerCall& call) const {
  const float* bias = call.parameter(bias_).data;
  if (!bias_) {
    const MatrixView zeros = call.Scratch(kNoBias, 1, layout_.bias * size_);
    PutConstant(call.device(), 0, {zeros, false});
    bias = zeros.data;
  }
  return {call.device(), call.parameter(weight_).data, bias};
}

void Recurrence::Forward(LayerCall& call) const {
  const Context context = ContextOf(call);
  const ConstMatrixView weight(context.weight, size_, layout_.driven * size_);
  Timeline timeline(call);
  timeline.Arrange(reversed_);
  const MatrixView gates = timeline.Buffer(kGates, layout_.input * size_);
  const MatrixView states = timeline.Buffer(kStates, layout_.state * size_);
  timeline.Gather(call.input(0).value, context.bias, gates);
  PutConstant(context.device, 0, {timeline.Start(states), false});
  for (int time = 0; time < timeline.num_steps(); ++time) {
    const Timeline::Span span = timeline.Step(time);
    const Step step{span.Now(gates), span.Now(states), span.Before(states)};
    if (time > 0) {
      context.device.Multiply({.a = step.before.Cols(0, size_),
                               .b = weight,
                               .c = step.gates.Cols(0, weight.cols),
                               .add = true});
    }
    ForwardStep(context, step);
  }
  timeline.ClearIdleRows(gates);
  timeline.ClearIdleRows(states);
  timeline.Scatter(states.Cols(0, size_), {call.output(), false});
}

void Recurrence::Backward(LayerCall& call) const {
  const Context context = ContextOf(call);
  const ConstMatrixView weight(context.weight, size_, layout_.driven * size_);
  const Timeline timeline(call);
  const MatrixView gates = timeline.Buffer(kGates, layout_.input * size_);
  const MatrixView states = timeline.Buffer(kStates, layout_.state * size_);
  const MatrixView d_gates = timeline.Buffer(kGateGradients, layout_.bias * size_);
  const MatrixView d_states = timeline.Buffer(kStateGradients, states.cols);
  PutConstant(context.device, 0, {d_states, false});
  timeline.Gather(call.output_gradient(), nullptr, d_states);
  for (int time = timeline.num_steps() - 1; time >= 0; --time) {
    const Timeline::Span span = timeline.Step(time);
    const Step gradient{span.Now(d_gates), span.Now(d_states), span.Before(d_states)};
    BackwardStep(context, {span.Now(gates), span.Now(states), span.Before(states)}, gradient);
    if (time > 0) {
      context.device.Multiply({.a = gradient.gates.Cols(0, weight.cols),
                               .b = weight,
                               .c = gradient.before.Cols(0, size_),
                               .transpose_b = true,
                               .add = true});
    }
  }

  if (const auto dx = NextOrNone(call.input_gradient(0)))
    timeline.Scatter(d_gates.Cols(0, gates.cols), dx);
  if (Gradient* bias = call.parameter_gradient(bias_))
    PutColumnSums(context.device, timeline.Body(d_gates), bias->Next());
  if (const auto dw = NextOrNone(call.parameter_gradient(weight_))) {
    const MatrixView before = d_states.Cols(0, size_);  // Those gradients are no longer needed.
    timeline.Shift(states.Cols(0, size_), before);
    context.device.Multiply({.a = timeline.Body(before),
                             .b = timeline.Body(d_gates).Cols(0, weight.cols),
                             .c = {dw.view.data, weight.rows, weight.cols},
                             .transpose_a = true,
                             .add = dw.add});
    PutOwnGradient(context.device, timeline.Body(states), timeline.Body(d_gates), dw);
  }
}

}  // namespace paddle_mini
