// Compares the CPU's matrix product with oneDNN's sgemm on a layer's three products, in turn.

#include <dnnl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

#include "math/cpu/cpu_device.h"
#include "math/matrix.h"

namespace paddle_mini {
namespace {

void MultiplyWithOneDnn(const Product& p) {
  dnnl_sgemm(p.transpose_a ? 'T' : 'N', p.transpose_b ? 'T' : 'N', p.c.rows, p.c.cols, p.depth(), 1,
             p.a.data, p.a.stride, p.b.data, p.b.stride, 0, p.c.data, p.c.stride);
}

template <class Multiply>
double Gigaflops(const std::array<Product, 3>& products, const Multiply& multiply) {
  const double flops = 6.0 * products[0].c.size() * products[0].depth();
  const int repeats = static_cast<int>(std::clamp(4e9 / flops, 1.0, 5000.0));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) std::for_each(products.begin(), products.end(), multiply);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return flops * repeats / seconds.count() / 1e9;
}

void Compare(CpuDevice& device, int batch, int out, int in) {
  const auto filled = [&](int rows, int cols) {
    Matrix matrix(device, rows, cols);
    std::fill_n(matrix.data(), matrix.size(), 0.5f);
    return matrix;
  };
  Matrix x = filled(batch, in), w = filled(in, out), y = filled(batch, out);
  Matrix dx = filled(batch, in), dw = filled(in, out);
  const std::array<Product, 3> products = {{
      {.a = x.view(), .b = w.view(), .c = y.view()},
      {.a = y.view(), .b = w.view(), .c = dx.view(), .transpose_b = true},
      {.a = x.view(), .b = y.view(), .c = dw.view(), .transpose_a = true},
  }};
  double ours = 0, theirs = 0;
  for (int round = 0; round < 7; ++round) {
    ours = std::max(ours, Gigaflops(products, [&](const Product& p) { device.Multiply(p); }));
    theirs = std::max(theirs, Gigaflops(products, MultiplyWithOneDnn));
  }
  std::printf("%5d x %5d x %5d %12.0f %8.0f %6.2fx\n", batch, out, in, ours, theirs, ours / theirs);
}

}  // namespace
}  // namespace paddle_mini

int main() {
  paddle_mini::CpuDevice device(0);
  std::printf("GFLOP/s on %d threads, best of 7\nbatch x   out x    in  paddle_mini   oneDNN\n",
              device.threads());
  const int shapes[][3] = {{128, 256, 784}, {128, 128, 256},  {240, 64, 300},    {128, 10, 128},
                           {1024, 256, 64}, {256, 10000, 64}, {1024, 1024, 1024}};
  for (const auto& shape : shapes) paddle_mini::Compare(device, shape[0], shape[1], shape[2]);
}
