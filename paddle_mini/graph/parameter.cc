#include "paddle_mini/graph/parameter.h"

#include <algorithm>

#include "math/random.h"
#include "math/sparse.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {

Weights InitialWeights(Device& device, std::span<const Parameter> parameters, uint64_t seed) {
  constexpr size_t kBlock = 1 << 16;
  RequireParameterRoom(device, parameters, 1);
  Weights weights;
  std::vector<float> block;
  for (const Parameter& parameter : parameters) {
    Matrix& values = weights.emplace_back(device, parameter.rows, parameter.cols);
    Random random(SubKey(SubKey(seed, "weights"), parameter.name));
    for (size_t done = 0; done < values.size(); done += block.size()) {
      block.assign(std::min(kBlock, values.size() - done), parameter.initial_mean);
      for (size_t i = 0; parameter.initial_std != 0 && i < block.size(); ++i) {
        const double draw = parameter.initial_uniform ? random.Uniform(-1, 1) : random.Normal();
        block[i] += parameter.initial_std * static_cast<float>(draw);
      }
      device.Upload(values.data() + done, block.data(), block.size() * sizeof(float));
    }
  }
  return weights;
}

ParameterGradient::ParameterGradient(Device& device, const Parameter& parameter)
    : device_(&device), parameter_(&parameter), whole_(device) {
  if (parameter.by_rows) rows_.emplace(device, parameter.rows, parameter.cols);
  Clear();
}

void ParameterGradient::Clear() {
  rows_ ? rows_->Clear() : whole_.Clear(parameter_->rows, parameter_->cols);
}

void ParameterGradient::AddToRows(SparseView sparse, ConstMatrixView dense) {
  rows_ ? rows_->Add(sparse, dense) : AddTransposedProduct(*device_, sparse, dense, whole_.Sum());
}

std::vector<float> ParameterGradient::Download() {
  if (!rows_) return paddle_mini::Download(*device_, whole_.Sum());
  const RowGradient::Touched touched = rows_->touched();
  const int count = paddle_mini::Download(*device_, View(touched.count, 1, 1))[0];
  const std::vector<int> rows = paddle_mini::Download(*device_, View(touched.rows, count, 1));
  const std::vector<float> values = paddle_mini::Download(*device_, touched.values.Rows(0, count));
  const int64_t cols = parameter_->cols;
  std::vector<float> all(parameter_->size());
  for (int slot = 0; slot < count; ++slot) {
    std::copy_n(&values[slot * cols], cols, &all[rows[slot] * cols]);
  }
  return all;
}

}  // namespace paddle_mini
