#include "math/repeats.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

// In both kernels the lanes run along neighbouring columns of the wide matrix.

struct RepeatKernel {
  Repeat repeat;
  ConstMatrixView narrow;
  Gradient::Target wide;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = narrow.cols, copies = wide.view.cols / count;
    if (repeat == Repeat::kEachValue && copies > 1) {
      for (int col = 0; col < count; ++col)
        lanes.For(copies, [&](int copy) { wide.Put(row, col * copies + copy, narrow(row, col)); });
    } else {
      for (int copy = 0; copy < copies; ++copy)
        lanes.For(count, [&](int col) { wide.Put(row, copy * count + col, narrow(row, col)); });
    }
  }
};

struct RepeatSumKernel {
  Repeat repeat;
  ConstMatrixView wide;
  Gradient::Target narrow;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int count = narrow.view.cols, copies = wide.cols / count;
    if (repeat == Repeat::kEachValue && copies > 1) {
      for (int col = 0; col < count; ++col) {
        const float sum = lanes.Sum(copies, [&](int i) { return wide(row, col * copies + i); });
        lanes.Once([&] { narrow.Put(row, col, sum); });
      }
    } else {
      for (int copy = 0; copy < copies; ++copy) {
        const Gradient::Target sums{narrow.view, narrow.add || copy > 0};
        lanes.For(count, [&](int col) { sums.Put(row, col, wide(row, copy * count + col)); });
      }
    }
  }
};

}  // namespace

void PutRepeats(Device& device, Repeat repeat, ConstMatrixView narrow, Gradient::Target wide) {
  ForEachRow(device, narrow.rows, wide.view.cols, RepeatKernel{repeat, narrow, wide});
}

void PutRepeatSums(Device& device, Repeat repeat, ConstMatrixView wide, Gradient::Target narrow) {
  ForEachRow(device, wide.rows, wide.cols, RepeatSumKernel{repeat, wide, narrow});
}

}  // namespace paddle_mini
