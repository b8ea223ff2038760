#pragma once

#include <utility>

#include "tests/ptx/executor/state.h"

namespace paddle_mini::ptx {

template <class F, class Signature = decltype(&F::operator())>
struct LanewiseOperation;

template <class F, class Result, class... Inputs>
struct LanewiseOperation<F, Result (F::*)(Inputs...) const> {
  static constexpr int kInputs = sizeof...(Inputs);

  static void Run(const Instruction& instruction, WarpState& warp, Mask lanes) {
    Apply(instruction, warp.registers, lanes, std::index_sequence_for<Inputs...>());
  }

  template <size_t... kIndex>
  static void Apply(const Instruction& instruction, Register* registers, Mask lanes,
                    std::index_sequence<kIndex...> /*indices*/) {
    uint64_t* const out = registers[instruction.out[0]].data();
    const uint64_t* const in[] = {registers[instruction.in[kIndex]].data()...};
    const auto compute = [&](int lane) {
      out[lane] = ToBits(F()(FromBits<Inputs>(in[kIndex][lane])...));
    };
    if (lanes != kAllLanes) return ForEachLane(lanes, compute);
#pragma omp simd
    for (int lane = 0; lane < kWarpSize; ++lane) compute(lane);
  }
};

// The instruction in which each lane calls a lambda, with no captures, on its own registers.
template <class F>
Instruction Lanewise(F /*function*/) {
  return {.run = LanewiseOperation<F>::Run, .num_in = LanewiseOperation<F>::kInputs, .num_out = 1};
}

}  // namespace paddle_mini::ptx
