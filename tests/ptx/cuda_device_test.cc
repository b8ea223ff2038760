#include <gtest/gtest.h>

#include <numeric>

#include "math/cuda/staging.h"
#include "math/gpu.h"
#include "math/matrix.h"
#include "tests/ptx/runtime/runtime.h"

namespace paddle_mini {
namespace {

ptx::Runtime::Record& record = ptx::Runtime::Get().record;

class PtxCudaDevice : public testing::Test {
 protected:
  void SetUp() override { record = {}; }
  void TearDown() override { EXPECT_EQ(record.live_handles, 0); }
};

// Adds [step, 1] times a 2 x 3 matrix to a total, for steps 1 to 6.
std::vector<float> RunSteps(Device& gpu) {
  Matrix x(gpu, 1, 2), weight(gpu, 3, 2), total(gpu, 1, 3);
  weight.Upload(std::vector<float>{1, 0, 0, 1, 2, 3});
  total.Zero();
  for (int step = 1; step <= 6; ++step) {
    x.Upload(std::vector<float>{static_cast<float>(step), 1});
    gpu.RunStep(&x, {}, [&] {
      gpu.Multiply(
          {.a = x.view(), .b = weight.view(), .c = total.view(), .transpose_b = true, .add = true});
    });
  }
  EXPECT_EQ(record.finished, 0) << "the host waited for a step";
  return Download(total);
}

TEST_F(PtxCudaDevice, RunsEachStepOnceOnItsOwnBatchWithoutWaiting) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  EXPECT_EQ(RunSteps(*gpu), (std::vector<float>{21, 6, 60}));
  EXPECT_EQ(record.counts.replays, 5);
  EXPECT_TRUE(record.blas_has_workspace);
  EXPECT_FALSE(record.tf32);
  OpenGpu(/*tf32=*/true);
  EXPECT_TRUE(record.tf32);
}

TEST_F(PtxCudaDevice, GivesRanksTheGpusInTurn) {
  for (const int rank : {0, 1, 2}) {
    OpenGpu(/*tf32=*/false, rank);
    EXPECT_EQ(record.device, rank % 2);
  }
}

TEST_F(PtxCudaDevice, StagingNeverOverwritesWhatIsStillToBeCopied) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  constexpr int kRingInts = cuda::Staging::kSlabs * cuda::Staging::kSlabBytes / sizeof(int);
  std::vector<int> values(3 * kRingInts);
  std::iota(values.begin(), values.end(), 0);
  Array<int> copy(*gpu, 3 * kRingInts, 1);
  for (size_t done = 0, piece = 1; done < values.size(); done += piece) {
    piece = std::min(values.size() - done, 3 * piece + 1);
    gpu->Upload(copy.data() + done, &values[done], piece * sizeof(int));
  }
  EXPECT_EQ(record.counts.waits, 0);
  EXPECT_TRUE(Download(copy) == values);
}

TEST_F(PtxCudaDevice, ForgetsGraphsWhenMemoryIsFreed) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Array<int> value(*gpu, 1, 1);
  const auto step = [&] { gpu->RunStep(&value, {}, [&] { value.Zero(); }); };
  for (int i = 0; i < 4; ++i) step();
  value.Upload(std::vector{7, 7});
  step();
  EXPECT_EQ(Download(value), (std::vector{0, 0}));
}

TEST_F(PtxCudaDevice, KeepsGraphsWhenMemoryThatNoStepSawIsFreed) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  Array<int> value(*gpu, 1, 1);
  const auto step = [&] { gpu->RunStep(&value, {}, [&] { value.Zero(); }); };
  for (int i = 0; i < 2; ++i) step();
  Matrix(*gpu, 1, 1).Resize(9, 9);
  step();
  EXPECT_EQ(record.counts.replays, 2);
}

TEST_F(PtxCudaDevice, RecoversFromAFullDeviceAndFromAStepThatThrows) {
  const std::unique_ptr<Device> gpu = OpenGpu();
  EXPECT_THROW(Matrix(*gpu, 1 << 20, 1 << 10), std::bad_alloc);
  for (int i = 0; i < 3; ++i)
    EXPECT_THROW(gpu->RunStep(&gpu, {}, [] { throw std::domain_error(""); }), std::domain_error);
  EXPECT_NO_THROW(gpu->Wait());
}

TEST_F(PtxCudaDevice, NoFailureGoesUnreported) {
  RunSteps(*OpenGpu());
  const int calls = record.calls;
  for (int failing = 0; failing < calls; ++failing) {
    record = {.failing_call = failing};
    std::string report;
    testing::internal::CaptureStderr();
    try {
      RunSteps(*OpenGpu());
    } catch (const std::runtime_error& error) {
      report = error.what();
    }
    report += testing::internal::GetCapturedStderr();
    EXPECT_NE(report.find("a planted failure"), std::string::npos) << "call " << failing;
    EXPECT_EQ(record.live_handles, 0) << "call " << failing;
  }
}

}  // namespace
}  // namespace paddle_mini
