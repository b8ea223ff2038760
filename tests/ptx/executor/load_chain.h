#pragma once

#include <algorithm>
#include <vector>

#include "tests/ptx/executor/kernel.h"

namespace paddle_mini::ptx {

// Counts the loads from global memory that a warp has to wait for one after another. It is the time
// that the warp would take if each such load took 1 and everything else took 0.
//
// ptxas moves loads up so that they overlap, and this does too: an instruction starts as soon as
// its inputs are ready. But nothing moves above a branch or a barrier, and a load does not move
// above a store that it may alias. A warp waits as a whole, so the paths of lanes that diverge add
// up.
class LoadChain {
 public:
  void Reset(int num_registers) {
    ready_.assign(num_registers, 0);
    earliest_ = last_store_ = latest_ = 0;
  }

  void Add(const Instruction& instruction) {
    using Kind = Instruction::Kind;
    int start = instruction.guard < 0 ? earliest_ : std::max(earliest_, ready_[instruction.guard]);
    for (int i = 0; i < instruction.num_in; ++i) start = std::max(start, ready_[instruction.in[i]]);
    int duration = 0;
    if (instruction.is_control()) {
      earliest_ = start = std::max(start, latest_);
    } else if (instruction.kind != Kind::kCompute &&
               (instruction.space == Space::kGlobal || instruction.space == Space::kGeneric)) {
      if (!instruction.is_read_only) start = std::max(start, last_store_);
      if (instruction.kind != Kind::kLoad) last_store_ = start;
      duration = 1;
    }
    for (int i = 0; i < instruction.num_out; ++i) ready_[instruction.out[i]] = start + duration;
    latest_ = std::max(latest_, start);
  }

  // At a block barrier, a warp waits for the slowest.
  void WaitUntil(int length) { earliest_ = latest_ = std::max(latest_, length); }

  int length() const { return latest_; }

 private:
  std::vector<int> ready_;  // When each register has its value.
  int earliest_ = 0;        // When the next instruction can start, at best.
  int last_store_ = 0;
  int latest_ = 0;  // When the last instruction so far started.
};

}  // namespace paddle_mini::ptx
