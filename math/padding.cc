#include "math/padding.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

struct PaddingKernel {
  Sequences sequences;
  bool repeats;
  MatrixView rows;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    if (row >= sequences.starts[sequences.count]) rows(row, col) = repeats ? rows(0, col) : 0;
  }
};

}  // namespace

void ZeroPadding(Device& device, Sequences sequences, MatrixView rows) {
  if (sequences.padded)
    ForEachElement(device, rows.rows, rows.cols, PaddingKernel{sequences, false, rows});
}

void RepeatIntoPadding(Device& device, Sequences sequences, MatrixView rows) {
  if (sequences.padded)
    ForEachElement(device, rows.rows, rows.cols, PaddingKernel{sequences, true, rows});
}

}  // namespace paddle_mini
