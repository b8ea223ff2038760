#include "trainer/optim/weight_average.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

struct AverageKernel {
  float share;
  MatrixView weights;
  MatrixView averages;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    averages(row, col) += share * (weights(row, col) - averages(row, col));
  }
};

struct ExchangeKernel {
  MatrixView a;
  MatrixView b;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const float own = a(row, col);
    a(row, col) = b(row, col);
    b(row, col) = own;
  }
};

}  // namespace

WeightAverage::WeightAverage(Model& model, std::deque<Matrix>& states)
    : config_(model.config.proto.opt_config()) {
  for (size_t i = 0; config_.average_window() > 0 && i < model.weights.size(); ++i) {
    if (model.network.parameters()[i].is_static) continue;
    Matrix& weights = model.weights[i];
    states.emplace_back(weights.device(), weights.rows(), weights.cols()).Zero();
    pairs_.emplace_back(&weights, &states.back());
  }
}

// Neighbouring steps differ little, so a few a pass will do. A large table is then seldom read
// whole.
void WeightAverage::Follow(int batch, int batches_in_pass, int64_t batches) {
  constexpr int kMostInPass = 16;
  const int stride = (batches_in_pass - 1) / kMostInPass + 1;
  if (batches > 1 && (batches_in_pass - batch) % stride != 0) return;
  const double window = std::min(config_.average_window() * static_cast<double>(batches - 1),
                                 static_cast<double>(config_.max_average_window()));
  const auto share = static_cast<float>(stride / (stride + window));
  for (const auto& [weights, averages] : pairs_) {
    ForEachElement(weights->device(), weights->rows(), weights->cols(),
                   AverageKernel{share, weights->view(), averages->view()});
  }
}

void WeightAverage::Show(bool shown) {
  if (pairs_.empty() || std::exchange(is_shown_, shown) == shown) return;
  for (const auto& [weights, averages] : pairs_) {
    ForEachElement(weights->device(), weights->rows(), weights->cols(),
                   ExchangeKernel{weights->view(), averages->view()});
  }
}

}  // namespace paddle_mini
