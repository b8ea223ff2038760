#pragma once

#include <string>

#include "paddle_mini/runtime/workspace.h"

namespace paddle_mini {

// Notices that a run has gone non-finite, and finds where.
class DivergenceWatch {
 public:
  explicit DivergenceWatch(Device& device);

  // Counts the batch, on the device, if `*objective` is finite. That is a running total, so once it
  // is not finite it stays so.
  void Count(const double* objective);

  // The rest wait for the device.
  int64_t FiniteBatches() const;

  // Each gives a clause that names the layer. It is empty if all is finite.
  std::string FirstNonFiniteLayer(const Workspace& workspace);
  std::string FirstNonFiniteWeight(const Network& network, const Weights& weights);

 private:
  bool IsFinite(ConstMatrixView values);

  Array<int64_t> count_;
  Matrix poison_by_row_;
  Array<double> poison_;
};

}  // namespace paddle_mini
