#include "math/cpu/launch.h"

#include <hwy/targets.h>

namespace paddle_mini::cpu {

InstructionSet BestInstructionSet() {
  // Asking the processor is slow under a hypervisor, so read the choice that Highway remembers.
  hwy::ChosenTarget& chosen = hwy::GetChosenTarget();
  if (!chosen.IsInitialized()) chosen.Update(hwy::SupportedTargets());
  const auto index_of = [](int64_t target) {
    hwy::ChosenTarget only;
    only.Update(target);
    return only.GetIndex();
  };
  static const size_t kAvx512 = index_of(HWY_AVX3), kAvx2 = index_of(HWY_AVX2);
  const size_t index = chosen.GetIndex();  // Better targets come first.
  if (index <= kAvx512) return InstructionSet::kAvx512;
  return index <= kAvx2 ? InstructionSet::kAvx2 : InstructionSet::kBaseline;
}

bool AreAllWithin(std::span<const float> values, float most) {
  bool all_within = true;
  const auto check = [&all_within, values, most](int /*begin*/, int /*end*/) {
    int beyond = 0;  // An early exit would stop the loop from vectorising.
    for (const float value : values) beyond |= Abs(value) <= most ? 0 : 1;
    all_within = beyond == 0;
  };
  RunVectorised(check, 0, 1);
  return all_within;
}

}  // namespace paddle_mini::cpu
