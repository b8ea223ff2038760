#include "paddle_mini/runtime/activation.h"

#include <deque>

#include "math/launch.h"
#include "paddle_mini/pointwise_activation.h"

namespace paddle_mini {
namespace {

// Each gives y = Value(x), and dy/dx = Slope(x, y). Comparisons are written to let a NaN through.
#define PM_ACTIVATION(Name, value, slope, onnx)                                             \
  struct Name {                                                                             \
    PM_HOST_DEVICE static float Value(float x) { return value; }                            \
    PM_HOST_DEVICE static float Slope([[maybe_unused]] float x, [[maybe_unused]] float y) { \
      return slope;                                                                         \
    }                                                                                       \
    static OnnxValue ToOnnx(OnnxValue x) { return onnx; }                                   \
  }

constexpr float kStanhHeight = 1.7159f;

PM_ACTIVATION(Linear, x, 1, x);
PM_ACTIVATION(Logistic, Sigmoid(x), (1 - y) * y, x.Op("Sigmoid"));
PM_ACTIVATION(PlainTanh, Tanh(x), 1 - y * y, x.Op("Tanh"));
PM_ACTIVATION(ScaledTanh, Tanh(x * 2 / 3) * kStanhHeight,
              (kStanhHeight - y * y / kStanhHeight) * 2 / 3,
              (x * (2.0 / 3)).Op("Tanh") * kStanhHeight);
PM_ACTIVATION(Relu, Max(x, 0.f), y > 0 ? 1.f : 0.f, x.Op("Relu"));
PM_ACTIVATION(BoundedRelu, Clamp(x, 0, 24), Min(y, 24 - y) > 0 ? 1.f : 0.f, x.Clip(0, 24));
PM_ACTIVATION(SoftRelu, Softplus(x), Sigmoid(x), x.Op("Softplus"));
PM_ACTIVATION(SoftSign, x / (1 + Abs(x)), 1 / ((1 + Abs(x)) * (1 + Abs(x))), x.Op("Softsign"));
PM_ACTIVATION(Magnitude, Abs(x), Sign(x), x.Op("Abs"));
PM_ACTIVATION(Square, (x * x), 2 * x, (x * x));
PM_ACTIVATION(Exponential, Exp(x), y, x.Op("Exp"));
PM_ACTIVATION(Logarithm, Log(x), 1 / x, x.Op("Log"));
PM_ACTIVATION(SquareRoot, Sqrt(x), 0.5f / y, x.Op("Sqrt"));
PM_ACTIVATION(Reciprocal, 1 / x, -y* y, x.Op("Reciprocal"));

#undef PM_ACTIVATION

struct Gelu {
  PM_HOST_DEVICE Dual operator()(Dual x) const { return x * NormalCdf(x); }
  static OnnxValue ToOnnx(OnnxValue x) { return x * ((x / std::sqrt(2.0)).Op("Erf") + 1) * 0.5; }
};

// What one softmax covers: a row or, in a packed matrix of width 1, a sequence.
struct Groups {
  Sequences sequences;
  int rows;
  int cols;

  int count() const { return sequences ? sequences.count : rows; }
  PM_HOST_DEVICE int Row(int group) const { return sequences ? sequences.starts[group] : group; }
  PM_HOST_DEVICE int Length(int group) const { return sequences ? sequences.Length(group) : cols; }
};

struct SoftmaxKernel {
  Groups groups;
  ConstMatrixView x;
  MatrixView y;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const int count = groups.Length(group);
    const float* in = x.Row(groups.Row(group));
    float* out = y.Row(groups.Row(group));
    const float top = lanes.Max(count, [&](int i) { return in[i]; });
    lanes.For(count, [&](int i) { out[i] = Exp(in[i] - top); });
    const float scale = 1 / lanes.Sum(count, [&](int i) { return out[i]; });
    lanes.For(count, [&](int i) { out[i] *= scale; });
  }
};

struct SoftmaxSlopeKernel {
  Groups groups;
  ConstMatrixView y;
  ConstMatrixView dy;
  Gradient::Target dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int group, Lanes lanes) const {
    const int count = groups.Length(group), row = groups.Row(group);
    const float mean = lanes.Sum(count, [&](int i) { return y(row, i) * dy(row, i); });
    lanes.For(count, [&](int i) { dx.Put(row, i, y(row, i) * (dy(row, i) - mean)); });
  }
};

template <bool kBySequence>
void SoftmaxForward(const Activation::ForwardCall& c) {
  if (c.bias) ActivateElements<Linear>({c.device, c.bias, c.x, c.x, {}});
  const Groups groups{kBySequence ? c.sequences : Sequences{}, c.x.rows, c.x.cols};
  ForEachLongRow(c.device, groups.count(), c.x.cols, 8 * int64_t{c.x.cols},
                 SoftmaxKernel{groups, c.x, c.y});
}

template <bool kBySequence>
void SoftmaxBackward(const Activation::BackwardCall& c) {
  const Groups groups{kBySequence ? c.sequences : Sequences{}, c.y.rows, c.y.cols};
  ForEachLongRow(c.device, groups.count(), c.y.cols, c.y.cols,
                 SoftmaxSlopeKernel{groups, c.y, c.dy, c.dx});
}

template <bool kBySequence>
OnnxValue SoftmaxToOnnx(OnnxValue x, OnnxSteps steps) {
  return kBySequence ? steps.FillPadding(x, kLeftOut).Op("Softmax", {}, {{"axis", 1}})
                     : x.Op("Softmax");
}

constexpr Activation kActivations[] = {
    ElementwiseActivation<Linear>("linear", "x"),
    ElementwiseActivation<Logistic>("sigmoid", "1 / (1 + e^-x)"),
    ElementwiseActivation<PlainTanh>("tanh", "tanh x"),
    ElementwiseActivation<ScaledTanh>("stanh", "1.7159 tanh(2x / 3)"),
    ElementwiseActivation<Relu>("relu", "max(x, 0)"),
    ElementwiseActivation<BoundedRelu>("brelu", "x clamped to [0, 24]"),
    ElementwiseActivation<DualActivation<Gelu>>("gelu", "x Φ(x), with the normal distribution's Φ",
                                                true),
    ElementwiseActivation<SoftRelu>("softrelu", "ln(1 + e^x)", true),
    ElementwiseActivation<SoftSign>("softsign", "x / (1 + abs(x))", true),
    ElementwiseActivation<Magnitude>("abs", "abs(x)", true),
    ElementwiseActivation<Square>("square", "x^2", true),
    ElementwiseActivation<Exponential>("exponential", "e^x"),
    ElementwiseActivation<Logarithm>("log", "ln x", true),
    ElementwiseActivation<SquareRoot>("sqrt", "the square root of x"),
    ElementwiseActivation<Reciprocal>("reciprocal", "1 / x"),
    {"softmax", "e^x over its row's sum", false, SoftmaxForward<false>, SoftmaxBackward<false>,
     SoftmaxToOnnx<false>},
    {"sequence_softmax", "e^x over its sequence's sum, for width 1", false, SoftmaxForward<true>,
     SoftmaxBackward<true>, SoftmaxToOnnx<true>},
};

// Graphs point into it, so its entries may not move.
std::deque<Activation>& AddedActivations() {
  static std::deque<Activation> added;
  return added;
}

}  // namespace

std::span<const Activation> Activations() { return kActivations; }

void AddActivation(const Activation& activation) { AddedActivations().push_back(activation); }

std::vector<const Activation*> AllActivations() {
  std::vector<const Activation*> all;
  for (const Activation& activation : kActivations) all.push_back(&activation);
  for (const Activation& activation : AddedActivations()) all.push_back(&activation);
  return all;
}

}  // namespace paddle_mini
