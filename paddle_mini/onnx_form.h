#pragma once

#include "paddle_mini/layer.h"
#include "paddle_mini/onnx/onnx_graph.h"

// What a layer needs in order to be exported to ONNX. Its rows are a tensor of [batch, width] or,
// in a model that reads sequences, of [batch, steps, width] with padding after each sequence.

namespace paddle_mini {

// A layer's input: dense rows, which have only values; one id a row; or sparse rows, which have
// ids and their values along the last axis. An id of -1 stands for nothing, and has the value 0.
struct OnnxRows {
  OnnxValue values = {};
  OnnxValue ids = {};

  // The product with a matrix from OnnxCall::Table.
  OnnxValue Times(OnnxValue table) const;
  OnnxValue Dense(int width) const;
};

// Tells a batch's steps from its padding.
struct OnnxSteps {
  OnnxValue mask;  // Booleans of [batch, steps].

  OnnxValue Count() const;   // Floats of [batch, 1].
  OnnxValue Places() const;  // The integers from 0, of [steps].
  OnnxValue FillPadding(OnnxValue rows, double value) const;
  // Of each sequence. An empty one gives zeros.
  OnnxValue FirstStep(OnnxValue rows) const;
  OnnxValue LastStep(OnnxValue rows) const;
};

// One layer's part in an export.
class OnnxCall {
 public:
  virtual OnnxRows rows(int input) = 0;
  virtual OnnxValue input(int index) = 0;  // As dense rows.
  virtual int num_inputs() const = 0;
  virtual int input_width(int index) const = 0;
  virtual int output_width() const = 0;
  virtual OnnxSteps steps() const = 0;  // For a layer that takes sequences.

  // With no `dims` it has its own shape. It is false if the layer has no such parameter.
  virtual OnnxValue parameter(ParameterId id, const OnnxDims& dims = {}) = 0;
  // A parameter that has a row for each column of this input. For ids it gets a last row of zeros,
  // which is the one that -1 picks.
  virtual OnnxValue Table(int input, ParameterId id) = 0;

  // For settings that have no ONNX form. It adds the layer's name.
  [[noreturn]] virtual void Reject(const std::string& setting) const = 0;

  std::vector<OnnxValue> inputs();
  // For a layer that works on another view of its first input, such as images: the result of that
  // work, as the layer's rows.
  OnnxValue AsOutputRows(OnnxValue result);

 protected:
  ~OnnxCall() = default;
};

// A layer that has an ONNX form derives from this too. The exporter adds the bias and activation
// of a kActivated layer. A ClassScorer returns its probabilities.
class OnnxForm {
 public:
  virtual OnnxValue ToOnnx(OnnxCall& call) const = 0;

 protected:
  ~OnnxForm() = default;
};

}  // namespace paddle_mini
