#pragma once

#include "paddle_mini/layer.h"

namespace paddle_mini {

// Runs a recurrent cell over every sequence of a batch, and backpropagates through time. It
// computes x + b + h' W for each step, where h' is the step before's output, and the gradients of
// those; the cell does the rest.
class Recurrence : public Layer {
 public:
  // Completes a registration that has its type, doc, example and own options.
  static LayerSpec Spec(LayerSpec spec);

  void Forward(LayerCall& call) const final;
  void Backward(LayerCall& call) const final;
  BatchPadding accepted_batch_padding() const final { return BatchPadding::kRowsAndLength; }

 protected:
  // Widths, in blocks of the layer's size.
  struct Layout {
    int input;   // Of x, and of the weight.
    int driven;  // The first blocks of x, which h' W is added to. W comes first in the weight.
    int bias;    // Those beyond the input's are the cell's to apply.
    int state;   // The first is the output.
  };

  // The live rows of a step. The gates' gradient is as wide as the bias, to be summed into it.
  struct Step {
    MatrixView gates;
    MatrixView state;
    MatrixView before;  // The state of the step before, or zeros.
  };

  struct Context {
    Device& device;
    const float* weight;
    const float* bias;  // Zeros if there is none.
  };

  Recurrence(LayerSetup& setup, Layout layout);

  int size() const { return size_; }

  // From the gates' sums, which it may overwrite, to the state.
  virtual void ForwardStep(const Context& context, const Step& step) const = 0;

  // From the state's gradient, writes that of the gates' sums, and adds to that of the state
  // before.
  virtual void BackwardStep(const Context& context, const Step& step,
                            const Step& gradient) const = 0;

  // For a cell with weights after W: puts their gradient, given all steps at once.
  virtual void PutOwnGradient(Device& /*device*/, ConstMatrixView /*states*/,
                              ConstMatrixView /*gate_gradients*/,
                              Gradient::Target /*weight*/) const {}

 private:
  Context ContextOf(LayerCall& call) const;

  Layout layout_;
  int size_;
  bool reversed_;
  ParameterId weight_;
  ParameterId bias_;
};

}  // namespace paddle_mini
