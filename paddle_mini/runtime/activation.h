#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "math/gradient.h"
#include "paddle_mini/plugin_abi.h"

namespace paddle_mini {

struct OnnxSteps;
struct OnnxValue;

struct Activation {
  // x += bias, if there is one; then y = f(x). The two may be the same memory.
  struct ForwardCall {
    Device& device;
    const float* bias;
    MatrixView x;
    MatrixView y;
    Sequences sequences;
  };

  // dx = dy f'(x), or dx += that. dx and dy may be the same memory.
  struct BackwardCall {
    Device& device;
    ConstMatrixView x;
    ConstMatrixView y;
    ConstMatrixView dy;
    Gradient::Target dx;
    Sequences sequences;
  };

  std::string_view name;
  std::string_view formula;
  bool needs_x;  // Otherwise the slope follows from y, which may then overwrite x.
  void (*forward)(const ForwardCall&);
  void (*backward)(const BackwardCall&);
  OnnxValue (*to_onnx)(OnnxValue x, OnnxSteps steps) = nullptr;  // Null if it has no ONNX form.
};

// The built-in ones. The first is "linear".
std::span<const Activation> Activations();

// Those, and then the ones that plugins have added.
std::vector<const Activation*> AllActivations();
PM_PLUGIN_ABI void AddActivation(const Activation& activation);

}  // namespace paddle_mini
