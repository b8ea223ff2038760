#include "trainer/divergence.h"

#include "math/dense.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct CountFiniteKernel {
  const double* objective;
  int64_t* count;

  PM_HOST_DEVICE void operator()(int /*row*/, int /*col*/) const {
    *count += *objective - *objective == 0 ? 1 : 0;
  }
};

// 0 x is 0 for a finite x, and otherwise NaN.
struct PoisonKernel {
  ConstMatrixView values;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float poison = lanes.Sum(values.cols, [&](int col) { return 0 * values(row, col); });
    lanes.Once([&] { out(row) = poison; });
  }
};

}  // namespace

DivergenceWatch::DivergenceWatch(Device& device)
    : count_(device, 1, 1), poison_by_row_(device), poison_(device, 1, 1) {
  count_.Zero();
}

bool DivergenceWatch::IsFinite(ConstMatrixView values) {
  Device& device = count_.device();
  poison_.Zero();
  ForEachLongRow(device, values.rows, values.cols, values.cols,
                 PoisonKernel{values, poison_by_row_.Resize(values.rows, 1)});
  AddColumnTotals(device, 1, poison_by_row_.view(), poison_.data());
  return Download(poison_)[0] == 0;
}

void DivergenceWatch::Count(const double* objective) {
  ForEachElement(count_.device(), 1, 1, CountFiniteKernel{objective, count_.data()});
}

int64_t DivergenceWatch::FiniteBatches() const {
  int64_t count = 0;
  count_.device().Download(&count, count_.data(), sizeof count);
  return count;
}

std::string DivergenceWatch::FirstNonFiniteLayer(const Workspace& workspace) {
  const Graph& graph = workspace.network().graph();
  for (int node = 0; node < graph.num_nodes(); ++node) {
    if (!workspace.computes(node) || IsFinite(workspace.output(node).value)) continue;
    return Cat(graph.Describe(node), " is the first whose output is not finite");
  }
  return "";
}

std::string DivergenceWatch::FirstNonFiniteWeight(const Network& network, const Weights& weights) {
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    for (const ParameterId id : network.node(node).parameters) {
      if (IsFinite(weights[id.index].view())) continue;
      return Cat(network.graph().Describe(node), " is the first whose weights are not finite");
    }
  }
  return "";
}

}  // namespace paddle_mini
