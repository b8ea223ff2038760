#include <atomic>
#include <csignal>
#include <thread>

#include "math/cpu/gemm.h"
#include "tests/support/devices.h"

namespace paddle_mini {
namespace {

// Every view has a margin that the product must neither read nor write.
void ExpectProduct(Device& device, int rows, int cols, int depth, bool transpose_a,
                   bool transpose_b, bool add, float share_of_zeros = 0) {
  const int a_rows = transpose_a ? depth : rows, a_cols = transpose_a ? rows : depth;
  const int b_rows = transpose_b ? cols : depth, b_cols = transpose_b ? depth : cols;
  std::vector<float> a = RandomValues(a_rows * (a_cols + 3), 1);
  for (float& value : a) value = std::abs(value) < share_of_zeros ? 0 : value;
  const std::vector<float> b = RandomValues(b_rows * (b_cols + 1), 2);
  const std::vector<float> c = RandomValues(rows * (cols + 2), 3);
  std::vector<double> expected(c.begin(), c.end());
  const float *a_first = a.data() + 1, *b_first = b.data();
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      double sum = add ? c[i * (cols + 2) + j + 1] : 0;
      for (int k = 0; k < depth; ++k) {
        sum += double{a_first[transpose_a ? k * (a_cols + 3) + i : i * (a_cols + 3) + k]} *
               b_first[transpose_b ? j * (b_cols + 1) + k : k * (b_cols + 1) + j];
      }
      expected[i * (cols + 2) + j + 1] = sum;
    }
  }
  const Matrix on_a = Uploaded(device, a, a_cols + 3), on_b = Uploaded(device, b, b_cols + 1);
  Matrix on_c = Uploaded(device, c, cols + 2);
  device.Multiply({on_a.view().Cols(1, a_cols), on_b.view().Cols(0, b_cols),
                   on_c.view().Cols(1, cols), transpose_a, transpose_b, add});
  ASSERT_TRUE(AllNear(Download(on_c), expected))
      << rows << " x " << cols << " x " << depth << ", flags " << transpose_a << transpose_b << add;
}

using Products = OnDevice;
PM_TEST_ON_EVERY_DEVICE(Products);

// On the stand-in for CUDA this tests the mapping to a column-major BLAS.
TEST_P(Products, MatchAPlainLoopAtEveryEdge) {
  for (int flags = 0; flags < 8; ++flags) {
    for (const int rows : {1, 5, 6, 13}) {
      for (const int cols : {1, 7, 8, 17, 64, 67}) {
        for (const int depth : {1, 9, 259})
          ExpectProduct(device(), rows, cols, depth, flags & 1, flags & 2, flags & 4);
      }
    }
    ExpectProduct(device(), 400, 19, 33, flags & 1, flags & 2, flags & 4);
  }
}

using Skipping = OnDevice;
PM_TEST_ON(Skipping, "cpu", "cpu_avx2", "cpu_baseline");

TEST_P(Skipping, MatchesAPlainLoopAtEveryEdge) {
  CpuDevice alone(1);
  for (int flags = 0; flags < 8; ++flags) {
    for (const int depth : {16, 49, 131})
      ExpectProduct(alone, 33, 261, depth, flags & 1, flags & 2, flags & 4,
                    /*share_of_zeros=*/0.7f);
    ExpectProduct(alone, 200, 128, 17, flags & 1, flags & 2, flags & 4, /*share_of_zeros=*/1);
  }
}

// Which kernel runs depends on the other rows of a batch, so it must not change a row's bits.
TEST_P(Skipping, GivesTheBitsOfTheDenseKernelAndKeepsANan) {
  std::vector<float> values = RandomValues(40 * 100, 1);
  for (float& value : values) value = value < 0.3f ? 0 : value;
  values.back() = NAN;
  const Matrix a = Uploaded(device(), values, 100),
               b = Uploaded(device(), RandomValues(100 * 128, 2), 128);
  Matrix skipped(device(), 40, 128), dense(device(), 40, 128);
  ASSERT_TRUE(cpu::TrySkippingGemm({a.view(), b.view(), skipped.view()}));
  cpu::SmallGemm({a.view(), b.view(), dense.view()});
  EXPECT_EQ(Download(device(), skipped.view().Rows(0, 39)),
            Download(device(), dense.view().Rows(0, 39)));
  EXPECT_TRUE(std::isnan(skipped.view()(39, 0)));
  EXPECT_FALSE(cpu::TrySkippingGemm(
      {.a = b.view(), .b = b.view(), .c = Matrix(device(), 128, 128).view(), .transpose_a = true}));
}

TEST(ProductsOnManyThreads, AreCutBothWays) {
  for (const int threads : {7, 64}) {
    CpuDevice device(threads);
    for (int flags = 0; flags < 8; ++flags)
      ExpectProduct(device, 128, 250, 140, flags & 1, flags & 2, flags & 4);
  }
}

TEST(LargeProducts, MatchAPlainLoop) {
  CpuDevice device(2);
  ExpectProduct(device, 130, 515, 510, false, true, true);
  ExpectProduct(device, 515, 130, 510, true, false, false);
}

#ifdef __x86_64__
// OneDnnCall in math/cpu/onednn_call.h says what this guards against.
TEST(LargeProducts, NeverLetASignalHandlerRunOnTheHeap) {
  static std::atomic<intptr_t> stack;
  static std::atomic<int> handled, off_stack;
  stack = reinterpret_cast<intptr_t>(__builtin_frame_address(0));
  handled = off_stack = 0;
  CpuDevice device(1);
  const Matrix b = Uploaded(device, RandomValues(1500 * 1500, 1), 1500);
  Matrix c(device, 512, 1500);
  const auto before = std::signal(SIGUSR1, [](int /*signal*/) {
    ++handled;
    if (std::abs(reinterpret_cast<intptr_t>(__builtin_frame_address(0)) - stack) > 1 << 20)
      ++off_stack;
  });
  std::jthread sender([target = pthread_self()](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(100)))
      pthread_kill(target, SIGUSR1);
  });
  while (handled < 20) device.Multiply({b.view().Rows(0, 512), b.view(), c.view()});
  sender = {};
  std::signal(SIGUSR1, SIG_IGN);  // This discards one that is still pending.
  std::signal(SIGUSR1, before);
  EXPECT_EQ(off_stack, 0);
}
#endif

}  // namespace
}  // namespace paddle_mini
