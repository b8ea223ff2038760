#include "layers/sequence/recurrence.h"
#include "layers/sequence/squash.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// The blocks of the gates and the bias, and of the state.
enum Gate { kCandidate, kInput, kForget, kOutput, kInputPeep, kForgetPeep, kOutputPeep };
enum State { kHidden, kCell, kSquashedCell };

struct LstmCell {
  Squash candidate;
  Squash gate;
  Squash cell;
  int size;
  const float* bias;
  MatrixView gates;
  MatrixView state;
  ConstMatrixView before;

  template <class T>
  PM_HOST_DEVICE T* Block(View<T> of, int row, int block) const {
    return of.Row(row) + block * size;
  }
  PM_HOST_DEVICE float Peephole(Gate block, int col) const { return bias[block * size + col]; }
};

struct LstmForwardKernel : LstmCell {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    float *a = Block(gates, row, kCandidate), *i = Block(gates, row, kInput);
    float *k = Block(gates, row, kForget), *o = Block(gates, row, kOutput);
    float *h = Block(state, row, kHidden), *c = Block(state, row, kCell);
    float* squashed = Block(state, row, kSquashedCell);
    const float* old = Block(before, row, kCell);
    candidate.Map(lanes, size, a, [&](int j) { return a[j]; });
    gate.Map(lanes, size, i, [&](int j) { return i[j] + Peephole(kInputPeep, j) * old[j]; });
    gate.Map(lanes, size, k, [&](int j) { return k[j] + Peephole(kForgetPeep, j) * old[j]; });
    lanes.For(size, [&](int j) { c[j] = i[j] * a[j] + k[j] * old[j]; });
    gate.Map(lanes, size, o, [&](int j) { return o[j] + Peephole(kOutputPeep, j) * c[j]; });
    cell.Map(lanes, size, squashed, [&](int j) { return c[j]; });
    lanes.For(size, [&](int j) { h[j] = o[j] * squashed[j]; });
  }
};

struct LstmBackwardKernel : LstmCell {
  MatrixView d_gates;
  ConstMatrixView d_state;
  MatrixView d_before;

  PM_HOST_DEVICE void operator()(int row, int j) const {
    const float a = Block(gates, row, kCandidate)[j], i = Block(gates, row, kInput)[j];
    const float k = Block(gates, row, kForget)[j], o = Block(gates, row, kOutput)[j];
    const float c = Block(state, row, kCell)[j], squashed = Block(state, row, kSquashedCell)[j];
    const float old = Block(before, row, kCell)[j], dh = Block(d_state, row, kHidden)[j];
    const float d_o = dh * squashed * gate.Slope(o);
    const float dc = Block(d_state, row, kCell)[j] + dh * o * cell.Slope(squashed) +
                     d_o * Peephole(kOutputPeep, j);
    const float di = dc * a * gate.Slope(i), dk = dc * old * gate.Slope(k);
    Block(d_before, row, kCell)[j] =
        dc * k + di * Peephole(kInputPeep, j) + dk * Peephole(kForgetPeep, j);
    Block(d_gates, row, kCandidate)[j] = dc * i * candidate.Slope(a);
    Block(d_gates, row, kInput)[j] = di;
    Block(d_gates, row, kForget)[j] = dk;
    Block(d_gates, row, kOutput)[j] = d_o;
    Block(d_gates, row, kInputPeep)[j] = di * old;
    Block(d_gates, row, kForgetPeep)[j] = dk * old;
    Block(d_gates, row, kOutputPeep)[j] = d_o * c;
  }
};

class LstMemory final : public Recurrence {
 public:
  explicit LstMemory(LayerSetup& setup)
      : Recurrence(setup, {.input = 4, .driven = 4, .bias = 7, .state = 3}),
        candidate_(setup, "active_type"),
        gate_(setup, "active_gate_type"),
        cell_(setup, "active_state_type") {}

 private:
  LstmCell CellOf(const Context& context, const Step& step) const {
    return {candidate_, gate_, cell_, size(), context.bias, step.gates, step.state, step.before};
  }

  void ForwardStep(const Context& context, const Step& step) const override {
    ForEachLongRow(context.device, step.gates.rows, size(), 16 * int64_t{size()},
                   LstmForwardKernel{CellOf(context, step)});
  }

  void BackwardStep(const Context& context, const Step& step, const Step& gradient) const override {
    ForEachElement(
        context.device, step.gates.rows, size(),
        LstmBackwardKernel{CellOf(context, step), gradient.gates, gradient.state, gradient.before});
  }

  Squash candidate_;
  Squash gate_;
  Squash cell_;
};

const RegisterLayer<LstMemory> kLstMemory(Recurrence::Spec({
    .type = "lstmemory",
    .doc = "An LSTM with peepholes. x is already projected, to 4 x size: candidate, input gate, "
           "forget gate, output gate. W is [size, 4 x size], and the bias has those four blocks "
           "and then the peepholes p_i, p_f and p_o. With (z_a, z_i, z_f, z_o) = x + b + h' W: c = "
           "g(z_i + p_i c') f(z_a) + g(z_f + p_f c') c', and h = g(z_o + p_o c) s(c). Dropout "
           "applies to the finished output.",
    .role = LayerSpec::Role::kActivated,
    .options = {Squash::Option("active_type", "tanh", "The activation f of the candidate."),
                Squash::Option("active_gate_type", "sigmoid", "The activation g of the gates."),
                Squash::Option("active_state_type", "tanh", "The activation s of the cell state.")},
    .example = R"pb(layers { name: "steps" type: "data" size: 12 }
                    layers { name: "state" type: "lstmemory" input: "steps" reversed: true })pb",
}));

}  // namespace
}  // namespace paddle_mini
