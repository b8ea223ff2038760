// The tests on "ptx" mean something only if the stand-in catches these planted faults, and counts
// rightly.

#include <functional>

#include "math/dense.h"
#include "math/gpu.h"
#include "math/step_cache.h"
#include "tests/ptx/run_kernel.cuh"

namespace paddle_mini {
namespace {

using Work = std::function<void(Device& gpu, int* values)>;

// What goes wrong on a new device with 256 zeros, or "" if nothing does.
std::string FaultOf(const Work& work) {
  std::string fault;
  testing::internal::CaptureStderr();  // Destructors report the fault again.
  try {
    const std::unique_ptr<Device> gpu = OpenGpu();
    Array<int> values = Uploaded(*gpu, std::vector<int>(256));
    work(*gpu, values.data());
    gpu->Wait();
  } catch (const std::runtime_error& error) {
    fault = error.what();
  }
  testing::internal::GetCapturedStderr();
  return fault;
}

template <class... Parameters, class... Arguments>
std::string FaultOf(Grid grid, void (*kernel)(int*, Parameters...), Arguments... arguments) {
  return FaultOf(
      [&](Device& gpu, int* values) { RunKernel(gpu, grid, kernel, values, arguments...); });
}

testing::AssertionResult Says(const std::string& fault, const std::string& phrase) {
  if (fault.find(phrase) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the fault is \"" << fault << "\"";
}

enum class Barrier { kNone, kWarp, kBlock };

__device__ void Pass(Barrier barrier) {
  if (barrier == Barrier::kWarp) __syncwarp();
  if (barrier == Barrier::kBlock) __syncthreads();
}

// Each thread writes a value, reads a partner's, and writes its own again.
__global__ void Exchange(int* values, bool is_shared, int partner, Barrier first, Barrier second) {
  __shared__ int shared[64];
  int* const slots = is_shared ? shared : values;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  slots[thread] = thread + 1;
  Pass(first);
  const int other = slots[thread ^ partner];
  Pass(second);
  slots[thread] = other;
}

TEST(PtxFaults, AMissingWarpBarrier) {
  using enum Barrier;
  for (const bool is_shared : {false, true}) {
    EXPECT_EQ(FaultOf({}, Exchange, is_shared, 1, kWarp, kWarp), "");
    EXPECT_TRUE(Says(FaultOf({}, Exchange, is_shared, 1, kNone, kWarp),
                     "reads a value that another lane wrote, with no warp barrier"));
    EXPECT_TRUE(Says(FaultOf({}, Exchange, is_shared, 1, kWarp, kNone),
                     "writes a value that another lane read, with no warp barrier"));
  }
}

TEST(PtxFaults, AMissingBlockBarrier) {
  using enum Barrier;
  for (const bool is_shared : {false, true}) {
    EXPECT_EQ(FaultOf({1, 64}, Exchange, is_shared, 32, kBlock, kBlock), "");
    EXPECT_TRUE(Says(FaultOf({1, 64}, Exchange, is_shared, 32, kWarp, kBlock), "no block barrier"));
    EXPECT_TRUE(Says(FaultOf({1, 64}, Exchange, is_shared, 32, kBlock, kWarp), "no block barrier"));
  }
}

TEST(PtxFaults, ARaceBetweenBlocks) {
  EXPECT_TRUE(Says(FaultOf({2, 32}, Exchange, false, 32, Barrier::kBlock, Barrier::kBlock),
                   "another block"));
}

// The thread that writes is also the last to read, so the other readers have to be remembered.
__global__ void ReadByAllThenWrite(int* values) {
  const int first = values[0];
  values[1 + threadIdx.x] = first;
  if (threadIdx.x == 31) values[0] = first + 1;
}

__global__ void AddWithoutAtomics(int* values) { ++values[0]; }
__global__ void SetOneFlag(int* values) { values[0] = 1; }

TEST(PtxFaults, ThreadsThatChangeOneValue) {
  EXPECT_TRUE(Says(FaultOf({}, ReadByAllThenWrite), "another lane read"));
  EXPECT_TRUE(Says(FaultOf({}, AddWithoutAtomics), "a race"));
  EXPECT_EQ(FaultOf({2, 64}, SetOneFlag), "");
}

__global__ void ReadOwnWriteAsReadOnly(int* values, int other) {
  values[0] = 1;
  __syncthreads();
  values[1] = __ldg(&values[other]);
}

TEST(PtxFaults, AReadOnlyLoadOfWhatTheKernelWrote) {
  EXPECT_EQ(FaultOf({1, 1}, ReadOwnWriteAsReadOnly, 2), "");
  EXPECT_TRUE(Says(FaultOf({1, 1}, ReadOwnWriteAsReadOnly, 0), "read-only cache"));
}

__global__ void LeaveEarly(int* values, int staying, Barrier barrier) {
  if (threadIdx.x >= staying) return;
  Pass(barrier);
  values[threadIdx.x] = 1;
}

TEST(PtxFaults, ThreadsThatPartWaysAtABarrier) {
  EXPECT_TRUE(Says(FaultOf({}, LeaveEarly, 5, Barrier::kWarp), "lanes part ways: 5 wait here"));
  EXPECT_TRUE(Says(FaultOf({}, LeaveEarly, 5, Barrier::kBlock), "lanes part ways"));
  EXPECT_TRUE(Says(FaultOf({1, 64}, LeaveEarly, 32, Barrier::kBlock), "warps part ways"));
  EXPECT_EQ(FaultOf({1, 64}, LeaveEarly, 32, Barrier::kWarp), "");
}

__global__ void LoadFour(int* out, const int* from) {
  const int4 four = *reinterpret_cast<const int4*>(from);
  *out = four.x + four.y + four.z + four.w;
}

std::string FaultOfLoadAt(int index) {
  return FaultOf([&](Device& gpu, int* values) {
    RunKernel(gpu, {1, 1}, LoadFour, values, values + index);
  });
}

TEST(PtxFaults, AMisalignedLoad) {
  EXPECT_EQ(FaultOfLoadAt(4), "");
  const std::string fault = FaultOfLoadAt(2);
  EXPECT_TRUE(Says(fault, "kernel LoadFour, block 0, warp 0, at \"ld.global.v4"));
  EXPECT_TRUE(Says(fault, "misaligned"));
}

TEST(PtxFaults, AnAccessOutOfBounds) {
  EXPECT_EQ(FaultOfLoadAt(252), "");
  EXPECT_TRUE(Says(FaultOfLoadAt(256), "16 bytes at offset 1024 in an allocation of 1024"));
  EXPECT_TRUE(Says(FaultOfLoadAt(-4), "at offset -16"));
  EXPECT_TRUE(Says(FaultOf({1, 65}, Exchange, true, 0, Barrier::kNone, Barrier::kNone),
                   "at offset 256 in a space of 256 bytes"));
  EXPECT_TRUE(Says(FaultOf([](Device& gpu, int* values) { gpu.FillBytes(values, 0, 1025); }),
                   "out of bounds"));
}

TEST(PtxFaults, AUseAfterFree) {
  const auto work = [](Device& gpu, int* values) {
    const int* const stale = Array<int>(gpu, 4, 1).data();
    const Array<int> next(gpu, 4, 1);
    RunKernel(gpu, {1, 1}, LoadFour, values, stale);
  };
  EXPECT_TRUE(Says(FaultOf(work), "has been freed"));
}

TEST(PtxFaults, AHostPointer) {
  alignas(16) int on_host[4] = {};
  EXPECT_TRUE(Says(FaultOf({1, 1}, LoadFour, &on_host[0]), "host pointer"));
  const auto product = [](Device& gpu, int* /*values*/) {
    float factor = 1;
    Matrix result(gpu, 1, 1);
    gpu.Multiply({{&factor, 1, 1}, {&factor, 1, 1}, result.view()});
  };
  EXPECT_TRUE(Says(FaultOf(product), "a matrix product: it uses a host pointer"));
}

TEST(PtxFaultsDeathTest, AReadOfDeviceMemoryByTheHost) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  const Matrix values(*gpu, 1, 1);
  EXPECT_DEATH(std::printf("%f", double{*values.data()}), "");
}

__global__ void CopyNewSharedMemory(float* out) {
  extern __shared__ float fresh[];
  out[0] = fresh[0];
}

TEST(PtxFaults, NewMemoryHoldsNan) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Matrix value(*gpu, 1, 1);
  EXPECT_TRUE(std::isnan(Download(value)[0]));
  value.Zero();
  RunKernel(*gpu, {1, 1, sizeof(float)}, CopyNewSharedMemory, value.data());
  EXPECT_TRUE(std::isnan(Download(value)[0]));
}

__global__ void Sleep(int* /*values*/) { __nanosleep(1); }

TEST(PtxFaults, AnUnknownInstruction) {
  EXPECT_TRUE(Says(FaultOf({}, Sleep), "does not know the instruction \"nanosleep.u32\""));
}

__global__ void __launch_bounds__(64) Bounded(int* values) { values[threadIdx.x] = 1; }

TEST(PtxFaults, ALaunchThatAGpuWouldRefuse) {
  EXPECT_TRUE(Says(FaultOf({1, 65}, Bounded), "too many threads"));
  EXPECT_TRUE(Says(FaultOf({0, 64}, Bounded), "no threads"));
  EXPECT_TRUE(Says(FaultOf({dim3(1, 65536), 1}, Bounded), "too many blocks"));
  EXPECT_TRUE(Says(FaultOf({1, 1, 49 << 10}, Bounded), "too much shared memory"));
}

TEST(PtxFaults, ARecordedStepThatNeedsTheHost) {
  constexpr int kRecorded = StepCache<int>::kRunsBeforeRecording;
  int on_host = 0;
  const std::pair<std::string, Work> steps[] = {
      {"allocate", [](Device& gpu, int*) { Matrix(gpu, 1, 1); }},
      {"upload", [&](Device& gpu, int* values) { gpu.Upload(values, &on_host, sizeof on_host); }},
      {"download",
       [&](Device& gpu, int* values) { gpu.Download(&on_host, values, sizeof on_host); }},
      {"wait", [](Device& gpu, int*) { gpu.Wait(); }}};
  for (const auto& step : steps) {
    const auto work = [&](Device& gpu, int* values) {
      for (int run = 0; run <= kRecorded; ++run) {
        gpu.RunStep(&gpu, {}, [&] {
          if (run == kRecorded) step.second(gpu, values);
        });
      }
    };
    EXPECT_TRUE(Says(FaultOf(work), "a recorded step may not " + step.first));
  }
}

TEST(PtxReplay, KeepsTheArgumentsThatWereRecorded) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Matrix value(*gpu, 1, 1);
  for (int run = 0; run < 10; ++run) {
    gpu->RunStep(&value, {}, [&] {
      PutConstant(*gpu, static_cast<float>(run), {value.view(), false});
    });
  }
  EXPECT_EQ(Download(value)[0], StepCache<int>::kRunsBeforeRecording);
}

__global__ void TakeTickets(int* tickets) {
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (threadIdx.x % 32 == 0) tickets[1 + warp] = atomicAdd(&tickets[0], 1);
}

TEST(PtxOrder, OfBlocksAndOfWarpsIsShuffled) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  for (const Grid grid : {Grid{16, 32}, Grid{1, 16 * 32}}) {
    Array<int> tickets = Uploaded(*gpu, std::vector<int>(17));
    RunKernel(*gpu, grid, TakeTickets, tickets.data());
    const std::vector<int> order = Download(tickets);
    EXPECT_EQ(order[0], 16);
    EXPECT_FALSE(std::is_sorted(order.begin() + 1, order.end()));
  }
}

// Lane 3 follows a list of `length` links, and the others do nothing.
__global__ void FollowLinks(int* links, int length) {
  if (threadIdx.x != 3) return;
  int at = 0;
#pragma unroll 1
  for (int i = 0; i < length; ++i) at = links[at];
  links[1 + blockIdx.x] = at;
}

__global__ void SumEight(const int* in, int* out) {
  int sum = 0;
  for (int i = 0; i < 8; ++i) sum += in[32 * i + threadIdx.x];
  out[threadIdx.x] = sum;
}

__global__ void CopyEight(const int* in, int* out) {
  for (int i = 0; i < 8; ++i) out[32 * i + threadIdx.x] = in[32 * i + threadIdx.x];
}

TEST(PtxCounts, FollowTheLongestLane) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Array<int> links = Uploaded(*gpu, std::vector<int>(8));
  RunKernel(*gpu, {3, 64}, FollowLinks, links.data(), 100);
  const ptx::LaunchCounts shorter = ptx::LastLaunch();
  EXPECT_EQ(shorter.kernel, "FollowLinks");
  EXPECT_EQ(shorter.warps, 6);
  EXPECT_EQ(shorter.dependent_loads, 100);
  EXPECT_EQ(shorter.values, 3 * 101);
  // A link takes a load, a branch and a few instructions for the address and the count.
  RunKernel(*gpu, {3, 64}, FollowLinks, links.data(), 200);
  const int64_t added = ptx::LastLaunch().instructions - shorter.instructions;
  EXPECT_TRUE(added % 100 == 0 && added >= 400 && added <= 800) << added;
}

TEST(PtxCounts, OverlapLoadsUnlessAStoreComesBetween) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Array<int> in = Uploaded(*gpu, std::vector<int>(256)), out(*gpu, 256, 1);
  RunKernel(*gpu, {}, SumEight, in.data(), out.data());
  EXPECT_EQ(ptx::LastLaunch().dependent_loads, 1);
  RunKernel(*gpu, {}, CopyEight, in.data(), out.data());
  EXPECT_EQ(ptx::LastLaunch().dependent_loads, 8);
}

}  // namespace
}  // namespace paddle_mini
