#include "tests/support/devices.h"

#include <hwy/targets.h>

#include "math/cpu/cpu_device.h"
#include "math/gpu.h"
#include "math/random.h"

namespace paddle_mini {

std::vector<std::string> DevicesOfThisProgram(std::vector<std::string> names) {
  const bool names_ptx = std::erase(names, "ptx") > 0;
  if (!ptx::IsLinked()) return names;
  if (names_ptx || std::ranges::count(names, "gpu") > 0) return {"ptx"};
  return {};
}

void OnDevice::SetUp() {
  if (GetParam() == "ptx") {
    device_ = OpenGpu();
  } else if (GetParam() == "gpu") {
    try {
      device_ = OpenGpu();
    } catch (const std::runtime_error& error) {
      // A GPU that is there but fails to start must not pass for an absent one.
      if (std::string_view(error.what()).find(" failed in ") != std::string_view::npos) throw;
      GTEST_SKIP() << error.what();
    }
  } else {
    const int64_t target = GetParam() == "cpu_avx2"       ? HWY_AVX2
                           : GetParam() == "cpu_baseline" ? HWY_STATIC_TARGET
                                                          : 0;
    if (target == HWY_AVX2 && (hwy::SupportedTargets() & target) == 0)
      GTEST_SKIP() << "this processor has no AVX2";
    hwy::SetSupportedTargetsForTest(target);
    device_ = std::make_unique<CpuDevice>(3);
  }
}

void OnDevice::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
  if (device_) device_->Wait();  // A kernel's fault shows only when the host waits.
}

std::vector<float> RandomValues(size_t count, uint64_t seed) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Uniform(-1, 1));
  return values;
}

testing::AssertionResult AllNear(const std::vector<float>& found,
                                 const std::vector<double>& expected, double tolerance) {
  if (found.size() != expected.size())
    return testing::AssertionFailure() << found.size() << " values, not " << expected.size();
  double largest = 1;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < found.size(); ++i) {
    if (std::abs(found[i] - expected[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << found[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult AllNear(const std::vector<float>& found,
                                 const std::vector<float>& expected, double tolerance) {
  return AllNear(found, std::vector<double>(expected.begin(), expected.end()), tolerance);
}

}  // namespace paddle_mini
