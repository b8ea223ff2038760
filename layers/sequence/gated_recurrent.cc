#include "layers/sequence/recurrence.h"
#include "layers/sequence/squash.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// A row of gates is update, reset, candidate. A row of state is h, and then r h'.
struct Cell {
  Squash candidate;
  Squash gate;
  int size;
  MatrixView gates;
  MatrixView state;
  ConstMatrixView before;
};

struct GateKernel : Cell {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    float* z = gates.Row(row);
    gate.Map(lanes, 2 * size, z, [&](int j) { return z[j]; });
    lanes.For(size, [&](int j) { state(row, size + j) = z[size + j] * before(row, j); });
  }
};

struct GruBlendKernel : Cell {
  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    float *u = gates.Row(row), *c = u + 2 * size;
    candidate.Map(lanes, size, c, [&](int j) { return c[j]; });
    lanes.For(size, [&](int j) { state(row, j) = (1 - u[j]) * before(row, j) + u[j] * c[j]; });
  }
};

struct Slopes : Cell {
  MatrixView d_gates;
  ConstMatrixView d_state;
  MatrixView d_before;
};

struct GruBlendSlopeKernel : Slopes {
  PM_HOST_DEVICE void operator()(int row, int j) const {
    const float u = gates(row, j), c = gates(row, 2 * size + j), dh = d_state(row, j);
    d_gates(row, j) = dh * (c - before(row, j)) * gate.Slope(u);
    d_gates(row, 2 * size + j) = dh * u * candidate.Slope(c);
    d_before(row, j) += dh * (1 - u);
  }
};

struct ResetSlopeKernel : Slopes {
  PM_HOST_DEVICE void operator()(int row, int j) const {
    const float r = gates(row, size + j), arriving = d_state(row, size + j);
    d_gates(row, size + j) = arriving * before(row, j) * gate.Slope(r);
    d_before(row, j) += arriving * r;
  }
};

class GatedRecurrent final : public Recurrence {
 public:
  explicit GatedRecurrent(LayerSetup& setup)
      : Recurrence(setup, {.input = 3, .driven = 2, .bias = 3, .state = 2}),
        candidate_(setup, "active_type"),
        gate_(setup, "active_gate_type") {}

 private:
  Cell CellOf(const Step& step) const {
    return {candidate_, gate_, size(), step.gates, step.state, step.before};
  }

  template <class T>
  View<T> CandidateWeight(T* weight) const {
    return {weight + 2 * int64_t{size()} * size(), size(), size()};
  }

  void ForwardStep(const Context& context, const Step& step) const override {
    const int64_t work = 8 * int64_t{size()};
    ForEachRow(context.device, step.gates.rows, work, GateKernel{CellOf(step)});
    context.device.Multiply({.a = step.state.Cols(size(), size()),
                             .b = CandidateWeight(context.weight),
                             .c = step.gates.Cols(2 * size(), size()),
                             .add = true});
    ForEachRow(context.device, step.gates.rows, work, GruBlendKernel{CellOf(step)});
  }

  void BackwardStep(const Context& context, const Step& step, const Step& gradient) const override {
    const Slopes slopes{CellOf(step), gradient.gates, gradient.state, gradient.before};
    ForEachElement(context.device, step.gates.rows, size(), GruBlendSlopeKernel{slopes});
    context.device.Multiply({.a = gradient.gates.Cols(2 * size(), size()),
                             .b = CandidateWeight(context.weight),
                             .c = gradient.state.Cols(size(), size()),
                             .transpose_b = true});
    ForEachElement(context.device, step.gates.rows, size(), ResetSlopeKernel{slopes});
  }

  void PutOwnGradient(Device& device, ConstMatrixView states, ConstMatrixView gate_gradients,
                      Gradient::Target weight) const override {
    device.Multiply({.a = states.Cols(size(), size()),
                     .b = gate_gradients.Cols(2 * size(), size()),
                     .c = CandidateWeight(weight.view.data),
                     .transpose_a = true,
                     .add = weight.add});
  }

  Squash candidate_;
  Squash gate_;
};

const RegisterLayer<GatedRecurrent> kGatedRecurrent(Recurrence::Spec({
    .type = "gated_recurrent",
    .doc =
        "A GRU. x is already projected, to 3 x size: update, reset, candidate. The weight is two "
        "matrices end to end, W_g [size, 2 x size] and W_c [size, size]. With (z_u, z_r, z_c) = "
        "x + b: (u, r) = g((z_u, z_r) + h' W_g), and h = (1 - u) h' + u f(z_c + (r h') W_c).",
    .options = {Squash::Option("active_type", "tanh", "The activation f of the candidate."),
                Squash::Option("active_gate_type", "sigmoid", "The activation g of the gates.")},
    .example = R"pb(layers { name: "steps" type: "data" size: 9 }
                    layers { name: "state" type: "gated_recurrent" input: "steps" })pb",
}));

}  // namespace
}  // namespace paddle_mini
