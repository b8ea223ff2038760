#include "paddle_mini/runtime/activation.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

// Each gives y = Value(x), and dy/dx = Slope(x, y). Comparisons are written to let a NaN through.
#define PM_ACTIVATION(Name, value, slope)                                                   \
  struct Name {                                                                             \
    PM_HOST_DEVICE static float Value(float x) { return value; }                            \
    PM_HOST_DEVICE static float Slope([[maybe_unused]] float x, [[maybe_unused]] float y) { \
      return slope;                                                                         \
    }                                                                                       \
  }

constexpr float kStanhHeight = 1.7159f;

PM_ACTIVATION(Linear, x, 1);
PM_ACTIVATION(Logistic, Sigmoid(x), (1 - y) * y);
PM_ACTIVATION(PlainTanh, Tanh(x), 1 - y * y);
PM_ACTIVATION(ScaledTanh, Tanh(x * 2 / 3) * kStanhHeight,
              (kStanhHeight - y * y / kStanhHeight) * 2 / 3);
PM_ACTIVATION(Relu, Max(x, 0.f), y > 0 ? 1.f : 0.f);
PM_ACTIVATION(BoundedRelu, Clamp(x, 0, 24), Min(y, 24 - y) > 0 ? 1.f : 0.f);
PM_ACTIVATION(SoftRelu, Softplus(x), Sigmoid(x));
PM_ACTIVATION(SoftSign, x / (1 + Abs(x)), 1 / ((1 + Abs(x)) * (1 + Abs(x))));
PM_ACTIVATION(Magnitude, Abs(x), Sign(x));
PM_ACTIVATION(Square, (x * x), 2 * x);
PM_ACTIVATION(Exponential, Exp(x), y);
PM_ACTIVATION(Logarithm, Log(x), 1 / x);
PM_ACTIVATION(SquareRoot, Sqrt(x), 0.5f / y);
PM_ACTIVATION(Reciprocal, 1 / x, -y* y);

#undef PM_ACTIVATION

template <class F>
struct ValueKernel {
  const float* bias;
  MatrixView x;
  MatrixView y;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float shifted = bias ? x(row, col) + bias[col] : x(row, col);
    x(row, col) = shifted;
    y(row, col) = F::Value(shifted);
  }
};

template <class F>
struct SlopeKernel {
  ConstMatrixView x;
  ConstMatrixView y;
  ConstMatrixView dy;
  Gradient::Target dx;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    dx.Put(row, col, dy(row, col) * F::Slope(x(row, col), y(row, col)));
  }
};

template <class F>
void ElementForward(const Activation::ForwardCall& c) {
  ForEachElement(c.device, c.x.rows, c.x.cols, ValueKernel<F>{c.bias, c.x, c.y});
}

template <class F>
void ElementBackward(const Activation::BackwardCall& c) {
  ForEachElement(c.device, c.x.rows, c.x.cols, SlopeKernel<F>{c.x, c.y, c.dy, c.dx});
}

template <class F>
constexpr Activation Elementwise(std::string_view name, std::string_view formula,
                                 bool needs_x = false) {
  return {name, formula, needs_x, ElementForward<F>, ElementBackward<F>};
}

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
  if (c.bias) ElementForward<Linear>({c.device, c.bias, c.x, c.x, {}});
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

constexpr Activation kActivations[] = {
    Elementwise<Linear>("linear", "x"),
    Elementwise<Logistic>("sigmoid", "1 / (1 + e^-x)"),
    Elementwise<PlainTanh>("tanh", "tanh x"),
    Elementwise<ScaledTanh>("stanh", "1.7159 tanh(2x / 3)"),
    Elementwise<Relu>("relu", "max(x, 0)"),
    Elementwise<BoundedRelu>("brelu", "x clamped to [0, 24]"),
    Elementwise<SoftRelu>("softrelu", "ln(1 + e^x)", true),
    Elementwise<SoftSign>("softsign", "x / (1 + abs(x))", true),
    Elementwise<Magnitude>("abs", "abs(x)", true),
    Elementwise<Square>("square", "x^2", true),
    Elementwise<Exponential>("exponential", "e^x"),
    Elementwise<Logarithm>("log", "ln x", true),
    Elementwise<SquareRoot>("sqrt", "the square root of x"),
    Elementwise<Reciprocal>("reciprocal", "1 / x"),
    {"softmax", "e^x over its row's sum", false, SoftmaxForward<false>, SoftmaxBackward<false>},
    {"sequence_softmax", "e^x over its sequence's sum, for width 1", false, SoftmaxForward<true>,
     SoftmaxBackward<true>},
};

}  // namespace

std::span<const Activation> Activations() { return kActivations; }

}  // namespace paddle_mini
