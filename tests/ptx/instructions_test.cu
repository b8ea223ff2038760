// What each family of instructions should give. These run on a real GPU too, which shows whether
// the executor has read NVIDIA's manual rightly.

#include <bit>
#include <climits>
#include <numeric>

#include "tests/ptx/run_kernel.cuh"

namespace paddle_mini {
namespace {

constexpr unsigned kAll = 0xffffffff;

using Instructions = OnDevice;
PM_TEST_ON(Instructions, "gpu");

std::vector<int> Iota(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

__global__ void ShuffleAndVote(int* out) {
  const int lane = threadIdx.x, value = 100 + lane;
  out += 10 * lane;
  *out++ = __shfl_sync(kAll, value, 11, 8);
  *out++ = __shfl_up_sync(kAll, value, 3, 16);
  *out++ = __shfl_down_sync(kAll, value, 3, 16);
  *out++ = static_cast<int>(__shfl_xor_sync(kAll, value + 0.5, 5));
  *out++ = __ballot_sync(kAll, lane % 4 == 1);
  *out++ = __any_sync(kAll, lane == 7) + 2 * __all_sync(kAll, lane != 7);
  *out++ = __match_any_sync(kAll, lane / 4);
  // The two halves of the warp go their own ways.
  if (lane < 16) {
    *out++ = __shfl_xor_sync(0x0000ffff, value, 1);
  } else {
    *out++ = __ballot_sync(0xffff0000, lane % 2);
  }
  int sum = 0;
  for (int i = 0; i < lane; ++i) sum += i * i % 7;
  *out++ = __shfl_sync(kAll, sum, 31 - lane);
  *out++ = __all_sync(lane < 16 ? 0x0000ffff : 0xffff0000, lane < 20);
}

TEST_P(Instructions, ShuffleAndVote) {
  Array<int> out(device(), 32, 10);
  RunKernel(device(), {}, ShuffleAndVote, out.data());
  std::vector<int> expected;
  for (int lane = 0; lane < 32; ++lane) {
    int sum = 0;
    for (int i = 0; i < 31 - lane; ++i) sum += i * i % 7;
    expected.insert(expected.end(),
                    {100 + lane / 8 * 8 + 3, 100 + (lane % 16 < 3 ? lane : lane - 3),
                     100 + (lane % 16 > 12 ? lane : lane + 3), 100 + (lane ^ 5), 0x22222222, 1,
                     0xf << lane / 4 * 4,
                     lane < 16 ? 100 + (lane ^ 1) : static_cast<int>(0xaaaa0000), sum, lane < 16});
  }
  EXPECT_EQ(Download(out), expected);
}

constexpr int kIntegerResults = 10;

__global__ void Integers(const int* in, int* out) {
  const int x = in[threadIdx.x], divisor = in[0];
  out += kIntegerResults * threadIdx.x;
  *out++ = __popc(x);
  *out++ = __ffs(x);
  *out++ = __clz(x);
  *out++ = x / divisor;
  *out++ = x % divisor;
  *out++ = x / 7;
  *out++ = x >> divisor;
  *out++ = static_cast<int>(int64_t{x} * 0x123456789 >> 40);
  *out++ = static_cast<signed char>(x >> 4);
  *out++ = __byte_perm(x, 0, 0x4401);
}

TEST_P(Instructions, ComputeWithIntegers) {
  const std::vector<int> values = {3, 0, -1, -77, 0x7ff0, 1 << 29, -(1 << 29) - 5};
  const Array<int> in = Uploaded(device(), values);
  Array<int> out(device(), 7, kIntegerResults);
  RunKernel(device(), {.threads = 7}, Integers, in.data(), out.data());
  std::vector<int> expected;
  for (const int x : values) {
    const unsigned bits = x;
    expected.insert(
        expected.end(),
        {std::popcount(bits), x == 0 ? 0 : std::countr_zero(bits) + 1, std::countl_zero(bits),
         x / 3, x % 3, x / 7, x >> 3, static_cast<int>(int64_t{x} * 0x123456789 >> 40),
         static_cast<signed char>(x >> 4), (x & 0xff) << 8 | (x >> 8 & 0xff)});
  }
  EXPECT_EQ(Download(out), expected);
}

__global__ void Floats(const float* in, float* reals, int* wholes) {
  const float x = in[0], nan = in[1], huge = in[2];
  *reals++ = expf(x);
  *reals++ = logf(x);
  *reals++ = rsqrtf(x);
  *reals++ = static_cast<float>(exp(double{x}));
  *reals++ = fmaxf(nan, x);
  *reals++ = copysignf(x, -huge);
  *wholes++ = __float2int_rn(x);
  *wholes++ = __float2int_rd(-x);
  *wholes++ = __float2int_rz(huge);
  *wholes++ = __float2int_rz(nan);
  *wholes++ = (nan < x) + 2 * !(nan >= huge);
}

TEST_P(Instructions, ComputeWithFloats) {
  const Matrix in = Uploaded(device(), std::vector{2.5f, NAN, 1e20f});
  Matrix reals(device(), 6, 1);
  Array<int> wholes(device(), 5, 1);
  RunKernel(device(), {.threads = 1}, Floats, in.data(), reals.data(), wholes.data());
  const std::vector<double> expected = {12.182494, 0.9162907, 0.6324555, 12.182494, 2.5, -2.5};
  EXPECT_TRUE(AllNear(Download(reals), expected, 1e-6));
  EXPECT_EQ(Download(wholes), (std::vector{2, -3, INT_MAX, 0, 2}));
}

// Each block reverses its values, and adds how many of them are odd.
__global__ void ReverseInBlocks(int* values) {
  extern __shared__ int staged[];
  __shared__ int count;
  const int threads = blockDim.x * blockDim.y, thread = threadIdx.y * blockDim.x + threadIdx.x;
  values += (blockIdx.y * gridDim.x + blockIdx.x) * threads;
  staged[thread] = values[thread];
  const int odd = __syncthreads_count(staged[thread] % 2);
  if (thread == threads - 1) count = odd;
  __syncthreads();
  values[thread] = staged[threads - 1 - thread] + count;
}

TEST_P(Instructions, ShareMemoryInBlocksOfAnyShape) {
  for (const dim3 threads : {dim3(1024), dim3(10, 7)}) {
    const int size = threads.x * threads.y;
    Array<int> values = Uploaded(device(), Iota(6 * size));
    RunKernel(device(), {dim3(3, 2), threads, size * sizeof(int)}, ReverseInBlocks, values.data());
    std::vector<int> expected;
    for (int i = 0; i < 6 * size; ++i)
      expected.push_back(i / size * size + (size - 1 - i % size) + size / 2);
    EXPECT_EQ(Download(values), expected);
  }
}

__global__ void Atomics(int* wholes, float* single, double* twice) {
  __shared__ int most;
  __shared__ float sum;
  if (threadIdx.x == 0) sum = most = -1000;
  __syncthreads();
  atomicMax(&most, 50 - static_cast<int>(threadIdx.x));
  atomicAdd(&sum, 1.f);
  atomicAdd(twice, 0.25);
  if (atomicCAS(&wholes[0], 0, 9) == 0) atomicAdd(&wholes[1], 1);
  __syncthreads();
  if (threadIdx.x != 0) return;
  atomicAdd(&wholes[2], most);
  atomicAdd(single, sum);
}

TEST_P(Instructions, AreAtomicInGlobalAndSharedMemory) {
  Array<int> wholes = Uploaded(device(), std::vector{0, 0, 0});
  Matrix single = Uploaded(device(), std::vector{0.f});
  Array<double> twice = Uploaded(device(), std::vector{0.0});
  RunKernel(device(), {3, 100}, Atomics, wholes.data(), single.data(), twice.data());
  EXPECT_EQ(Download(wholes), (std::vector{9, 1, 150}));
  EXPECT_EQ(Download(single)[0], -2700);
  EXPECT_EQ(Download(twice)[0], 75);
}

struct Steps {
  int of[4];
};

// An array with a computed index lives in local memory, and `either` is a generic pointer.
__global__ void UseEverySpace(const int4* __restrict__ in, Steps steps, int2* out) {
  __shared__ int shared[32];
  const int lane = threadIdx.x;
  const int4 four = __ldg(&in[lane]);
  int local[40];
  for (int i = 0; i < 40; ++i) local[i] = i * steps.of[lane % 4];
  shared[lane] = -four.y;
  const int* either = four.z % 8 == 2 ? &shared[lane] : &local[four.w % 40];
  out[lane] = {local[four.x % 40], *either};
}

TEST_P(Instructions, LoadVectorsAndUseEverySpace) {
  const Array<int> in = Uploaded(device(), Iota(128));
  Array<int> out(device(), 32, 2);
  RunKernel(device(), {}, UseEverySpace, reinterpret_cast<const int4*>(in.data()),
            Steps{{1, 2, 3, 4}}, reinterpret_cast<int2*>(out.data()));
  std::vector<int> expected;
  for (int lane = 0; lane < 32; ++lane) {
    const int step = 1 + lane % 4;
    expected.push_back(4 * lane % 40 * step);
    expected.push_back(lane % 2 == 0 ? -(4 * lane + 1) : (4 * lane + 3) % 40 * step);
  }
  EXPECT_EQ(Download(out), expected);
}

}  // namespace
}  // namespace paddle_mini
