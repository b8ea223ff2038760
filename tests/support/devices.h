#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "math/matrix.h"
#include "tests/ptx/counts.h"

namespace paddle_mini {

// A test that runs once on each of the named devices, and is skipped on one that is not there.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;
  Device& device() { return *device_; }

 private:
  std::unique_ptr<Device> device_;
};

// Those of the named devices that this program is for. The same tests are linked twice: ptx_tests
// runs those that name "gpu" or "ptx" on the stand-in for CUDA, as "ptx", and unit_tests runs all
// but "ptx".
std::vector<std::string> DevicesOfThisProgram(std::vector<std::string> names);

#define PM_TEST_ON(Suite, ...)                                                              \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                                     \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(DevicesOfThisProgram({__VA_ARGS__})), \
                           [](const auto& device) { return device.param; })
#define PM_TEST_ON_EVERY_DEVICE(Suite) PM_TEST_ON(Suite, "cpu", "cpu_avx2", "cpu_baseline", "gpu")

std::vector<float> RandomValues(size_t count, uint64_t seed);

template <class T>
Array<T> Uploaded(Device& device, const std::vector<T>& values, int cols = 1) {
  Array<T> array(device, static_cast<int>(values.size()) / cols, cols);
  array.Upload(values);
  return array;
}

// Each value has to be within `tolerance` times the largest expected size, or times 1 if that is
// more. A NaN fails.
testing::AssertionResult AllNear(const std::vector<float>& found,
                                 const std::vector<double>& expected, double tolerance = 1e-5);
testing::AssertionResult AllNear(const std::vector<float>& found,
                                 const std::vector<float>& expected, double tolerance = 1e-5);

}  // namespace paddle_mini
