#include "math/dense.h"

#include "math/launch.h"
#include "math/random.h"

namespace paddle_mini {
namespace {

struct ConstantKernel {
  float value;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const { out.Put(row, col, value); }
};

struct ScaleKernel {
  float factor;
  ConstMatrixView in;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out.Put(row, col, factor * in(row, col));
  }
};

struct ElementProductKernel {
  ConstMatrixView a;
  ConstMatrixView b;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out.Put(row, col, a(row, col) * b(row, col));
  }
};

struct RowDotKernel {
  float factor;
  ConstMatrixView a;
  ConstMatrixView b;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const float dot = lanes.Sum(a.cols, [&](int col) { return a(row, col) * b(row, col); });
    lanes.Once([&] { out(row) = factor * dot; });
  }
};

struct ScaleRowsKernel {
  ConstMatrixView factors;
  ConstMatrixView in;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out.Put(row, col, factors(row) * in(row, col));
  }
};

struct ClampKernel {
  float limit;
  MatrixView values;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    values(row, col) = Clamp(values(row, col), -limit, limit);
  }
};

struct DropoutKernel {
  float rate;
  const uint64_t* key;
  uint64_t stream;
  ConstMatrixView in;
  MatrixView out;
  RowNumbers numbers;
  float factor;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const uint64_t row_key = SubKey(SubKey(*key, stream), numbers(row));
    lanes.For(in.cols, [&](int col) {
      out(row, col) = in(row, col) * (UniformAt(row_key, col) < rate ? 0.f : factor);
    });
  }
};

// A GPU has threads to spare, so there each column gets a team of them.
struct ColumnSumKernel {
  ConstMatrixView in;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int col, Lanes lanes) const {
    const float sum = lanes.Sum(in.rows, [&](int row) { return in(row, col); });
    lanes.Once([&] { out.Put(0, col, sum); });
  }
};

// On the CPU an item is a strip of neighbouring columns, so that vectors read along a row.
struct StripSums {
  static constexpr int kStrip = 64;
  ConstMatrixView in;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int first_strip, int end_strip) const {
    for (int first = first_strip * kStrip; first < end_strip * kStrip; first += kStrip) {
      const int cols = Min(kStrip, in.cols - first);
      float sums[kStrip] = {};
      for (int row = 0; row < in.rows; ++row)
        cpu::VectorLanes().For(cols, [&](int col) { sums[col] += in(row, first + col); });
      cpu::VectorLanes().For(cols, [&](int col) { out.Put(0, first + col, sums[col]); });
    }
  }
};

struct ColumnTotalKernel {
  double factor;
  ConstMatrixView in;
  double* totals;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int col, Lanes lanes) const {
    const double sum = lanes.Sum(in.rows, [&](int row) { return double{in(row, col)}; });
    lanes.Once([&] { totals[col] += factor * sum; });
  }
};

}  // namespace

void PutConstant(Device& device, float value, Gradient::Target out) {
  ForEachElement(device, out.view.rows, out.view.cols, ConstantKernel{value, out});
}

void PutScaled(Device& device, float factor, ConstMatrixView in, Gradient::Target out) {
  ForEachElement(device, in.rows, in.cols, ScaleKernel{factor, in, out});
}

void PutElementProduct(Device& device, ConstMatrixView a, ConstMatrixView b, Gradient::Target out) {
  ForEachElement(device, a.rows, a.cols, ElementProductKernel{a, b, out});
}

void RowDots(Device& device, float factor, ConstMatrixView a, ConstMatrixView b, MatrixView out) {
  ForEachLongRow(device, a.rows, a.cols, a.cols, RowDotKernel{factor, a, b, out});
}

void PutScaledRows(Device& device, ConstMatrixView factors, ConstMatrixView in,
                   Gradient::Target out) {
  ForEachElement(device, in.rows, in.cols, ScaleRowsKernel{factors, in, out});
}

void ClampValues(Device& device, float limit, MatrixView values) {
  ForEachElement(device, values.rows, values.cols, ClampKernel{limit, values});
}

void Dropout(Device& device, float rate, const uint64_t* key, uint64_t stream, ConstMatrixView in,
             MatrixView out, RowNumbers numbers, float factor) {
  ForEachLongRow(device, in.rows, in.cols, 2 * int64_t{in.cols},
                 DropoutKernel{rate, key, stream, in, out, numbers, factor});
}

void PutColumnSums(Device& device, ConstMatrixView in, Gradient::Target out) {
  if (!device.is_host())
    return LaunchOnGpu<GpuLayout::kColumns>(device, in.cols, in.rows, ColumnSumKernel{in, out});
  cpu::RunLoop(device, (in.cols + StripSums::kStrip - 1) / StripSums::kStrip, in.size(),
               StripSums{in, out});
}

void AddColumnTotals(Device& device, double factor, ConstMatrixView in, double* totals) {
  ForEachLongRow(device, in.cols, in.rows, in.rows, ColumnTotalKernel{factor, in, totals});
}

}  // namespace paddle_mini
