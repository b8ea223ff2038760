#include "layers/dense/cosines.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

struct CosKernel {
  float scale;
  ConstMatrixView a;
  ConstMatrixView b;
  View<Angle> angles;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const auto dot = [&](const float* x, const float* y) {
      return lanes.Sum(a.cols, [&](int i) { return double{x[i]} * y[i]; });
    };
    const double aa = dot(a.Row(row), a.Row(row)), bb = dot(b.Row(row), b.Row(row));
    const double ab = dot(a.Row(row), b.Row(row));
    const bool zero = aa == 0 || bb == 0;
    const double inverse_a = zero ? 0 : 1 / sqrt(aa), inverse_b = zero ? 0 : 1 / sqrt(bb);
    lanes.Once([&] {
      angles(row) = {ab * inverse_a * inverse_b, {inverse_a, inverse_b}};
      out(row) = static_cast<float>(scale * angles(row).cosine);
    });
  }
};

struct CosSlopeKernel {
  float scale;
  int side;  // Which input `own` is.
  ConstMatrixView own;
  ConstMatrixView other;
  View<const Angle> angles;
  ConstMatrixView arriving;
  Gradient::Target out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    const Angle& angle = angles(row);
    const double inverse_own = angle.inverse_norms[side];
    const double across = other(row, col) * angle.inverse_norms[1 - side] -
                          angle.cosine * own(row, col) * inverse_own;
    out.Put(row, col, static_cast<float>(scale * arriving(row) * inverse_own * across));
  }
};

}  // namespace

void Cosines::Write(Device& device, MatrixView out) const {
  ForEachLongRow(device, a.rows, a.cols, 4 * int64_t{a.cols}, CosKernel{scale, a, b, angles, out});
}

void Cosines::PutGradient(Device& device, int side, ConstMatrixView arriving,
                          Gradient::Target out) const {
  ForEachElement(
      device, a.rows, a.cols,
      CosSlopeKernel{scale, side, side == 0 ? a : b, side == 0 ? b : a, angles, arriving, out});
}

}  // namespace paddle_mini
