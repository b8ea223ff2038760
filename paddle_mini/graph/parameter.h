#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "math/matrix.h"
#include "math/row_gradient.h"

namespace paddle_mini {

// A weight or a bias: its shape and settings, but not its values. ParameterConfig explains each.
struct Parameter {
  std::string name;
  int rows = 0;
  int cols = 0;
  std::string where;  // Starts a message about it.

  float initial_mean = 0;
  float initial_std = 0;
  bool initial_uniform = false;

  bool is_static = false;
  bool read_by_rows = false;
  bool by_rows = false;  // Only the rows that a batch read are updated.
  float learning_rate = 1;
  std::optional<float> momentum;
  std::optional<float> decay;
  float decay_l1 = 0;
  float clipping = 0;

  int64_t size() const { return int64_t{rows} * cols; }
};

// The values of a network's parameters, in the same order.
using Weights = std::vector<Matrix>;

// Each parameter's values depend only on the seed, its name and its shape.
Weights InitialWeights(Device& device, std::span<const Parameter> parameters, uint64_t seed);

// One batch's gradient for a parameter: of just the rows that were read, or else of all of it.
class ParameterGradient {
 public:
  ParameterGradient(Device& device, const Parameter& parameter);

  void Clear();

  // Exactly one of these is not null.
  Gradient* whole() { return rows_ ? nullptr : &whole_; }
  RowGradient* rows() { return rows_ ? &*rows_ : nullptr; }

  // Adds sparseᵀ dense.
  void AddToRows(SparseView sparse, ConstMatrixView dense);

  // Every value, on the host.
  std::vector<float> Download();

 private:
  Device* device_;
  const Parameter* parameter_;
  Gradient whole_;
  std::optional<RowGradient> rows_;
};

}  // namespace paddle_mini
