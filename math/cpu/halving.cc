#include "math/cpu/halving.h"

#include "math/cpu/gemm.h"
#include "math/cpu/launch.h"

namespace paddle_mini::cpu {
namespace {

// Calls visit(top, bottom, place) for each window of an image. The first two point to its rows, of
// two pixels each, and `place` is its offset in a halved image that has a row for each pixel.
template <class Visit>
void ForEachWindow(const Halving& halving, int image, const Visit& visit) {
  const Windows& windows = halving.shape.windows;
  const int filters = halving.shape.filters, width = windows.x.out;
  float* const first = halving.by_pixel.Row(image * windows.places());
  RunLoop(CpuDevice(1), windows.y.out / 2, 0, [=](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < width / 2; ++x) {
        float* top = first + (int64_t{2} * y * width + 2 * x) * filters;
        visit(top, top + int64_t{width} * filters, (y * (width / 2) + x) * filters);
      }
    }
  });
}

}  // namespace

void PutHalved(const Halving& halving, const float* bias, MatrixView out) {
  const int filters = halving.shape.filters, places = out.cols / filters;
  for (int image = 0; image < out.rows; ++image) {
    ForEachWindow(
        halving, image,
        [filters, bias, room = halving.room, winners = halving.winners.Row(image)](
            const float* top, const float* bottom, int place) {
          VectorLanes().For(filters, [&](int i) {
            const float a = top[i], b = top[filters + i], c = bottom[i], d = bottom[filters + i];
            const float most = Larger(Larger(a, b), Larger(c, d));
            winners[place + i] =
                static_cast<Convolution::Winners>((a == most ? 1 : 0) | (b == most ? 2 : 0) |
                                                  (c == most ? 4 : 0) | (d == most ? 8 : 0));
            room[place + i] = most;
          });
          if (bias) VectorLanes().For(filters, [&](int i) { room[place + i] += bias[i]; });
        });
    Transpose({halving.room, places, filters}, {out.Row(image), filters, places});
  }
}

void PutUnhalved(const Halving& halving, float* bias_sums, ConstMatrixView out_gradient) {
  const int filters = halving.shape.filters, places = out_gradient.cols / filters;
  for (int image = 0; image < out_gradient.rows; ++image) {
    Transpose({out_gradient.Row(image), filters, places}, {halving.room, places, filters});
    ForEachWindow(halving, image,
                  [filters, bias_sums, room = halving.room, winners = halving.winners.Row(image)](
                      float* top, float* bottom, int place) {
                    VectorLanes().For(filters, [&](int i) {
                      const float slope = room[place + i];
                      const int won = winners[place + i];
                      top[i] = Where((won & 1) != 0, slope);
                      top[filters + i] = Where((won & 2) != 0, slope);
                      bottom[i] = Where((won & 4) != 0, slope);
                      bottom[filters + i] = Where((won & 8) != 0, slope);
                    });
                    if (!bias_sums) return;
                    VectorLanes().For(filters, [&](int i) {
                      bias_sums[i] +=
                          (top[i] + top[filters + i]) + (bottom[i] + bottom[filters + i]);
                    });
                  });
  }
}

}  // namespace paddle_mini::cpu
