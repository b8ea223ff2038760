#include "tests/ptx/executor/warp.h"

#include <algorithm>
#include <climits>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {

using Kind = Instruction::Kind;

Warp::Warp(const Kernel& kernel, WarpState state)
    : kernel_(kernel),
      state_(state),
      all_lanes_(kAllLanes >> std::max(0, state.first_thread + kWarpSize - state.block.threads)) {}

int64_t Warp::MostInstructions() const { return std::ranges::max(instructions_); }

void Warp::Start() {
  runnable_ = {{0, all_lanes_}};
  instructions_ = {};
  chain_.Reset(kernel_.num_registers);
}

int Warp::Run() {
  while (!runnable_.empty()) {
    const Path path = runnable_.back();
    runnable_.pop_back();
    Follow(path);
  }
  if (waiting_.empty()) return kExited;
  const auto [pc, lanes] = waiting_.back();
  if (lanes != all_lanes_ || kernel_.code[pc].kind != Kind::kBlockBarrier) {
    Stop(pc, "lanes part ways: " + std::to_string(std::popcount(lanes)) +
                 " wait here for others, which have exited or wait elsewhere");
  }
  const Instruction& barrier = kernel_.code[pc];
  if (barrier.num_out > 0)
    state_.block.votes += std::popcount(TrueLanes(state_.registers[barrier.in[1]]) & lanes);
  return pc;
}

void Warp::PassBlockBarrier() {
  const auto [pc, lanes] = waiting_.back();
  waiting_.clear();
  if (const Instruction& barrier = kernel_.code[pc]; barrier.run)
    barrier.run(barrier, state_, lanes);
  runnable_ = {{pc + 1, lanes}};
}

Warp::Path& Warp::Join(std::vector<Path>& paths, Path path) {
  const auto place = std::ranges::find_if(paths, [&](Path other) { return other.pc <= path.pc; });
  if (place == paths.end() || place->pc != path.pc) return *paths.insert(place, path);
  place->lanes |= path.lanes;
  return *place;
}

// Runs some lanes until they divide, wait, exit, or are no longer the earliest.
void Warp::Follow(Path path) {
  const int next_path = runnable_.empty() ? INT_MAX : runnable_.back().pc;
  const Instruction* const code = kernel_.code.data();
  auto [pc, lanes] = path;
  int64_t count = 0;
  try {
    while (true) {
      const Instruction& instruction = code[pc];
      Mask active = lanes;
      if (instruction.guard >= 0) {
        const Mask yes = TrueLanes(state_.registers[instruction.guard]);
        active &= instruction.guard_is_negated ? ~yes : yes;
      }
      ++count;
      chain_.Add(instruction);
      if (active == 0) {
        ++pc;
      } else if (!instruction.is_control() ||
                 (instruction.kind == Kind::kWarpWide && active == all_lanes_)) {
        instruction.run(instruction, state_, active);
        ++pc;
      } else if (instruction.kind == Kind::kBranch && active == lanes) {
        pc = instruction.target;
      } else {
        Divide({pc, lanes}, active);
        break;
      }
      if (pc >= next_path) {
        Join(runnable_, {pc, lanes});
        break;
      }
    }
  } catch (const Fault& fault) {
    Stop(pc, fault.what());
  }
  ForEachLane(lanes, [&](int lane) { instructions_[lane] += count; });
}

// The `active` lanes take a control instruction, and the path's others pass it by.
void Warp::Divide(Path path, Mask active) {
  const Instruction& instruction = kernel_.code[path.pc];
  if (active != path.lanes) Join(runnable_, {path.pc + 1, path.lanes & ~active});
  if (instruction.kind == Kind::kBranch) Join(runnable_, {instruction.target, active});
  if (instruction.kind == Kind::kBlockBarrier) Join(waiting_, {path.pc, active});
  if (instruction.kind == Kind::kWarpWide) ArriveAtWarpWide({path.pc, active});
}

// Each lane names the lanes that it waits for, so part of a warp may go on without the rest.
void Warp::ArriveAtWarpWide(Path path) {
  const Instruction& instruction = kernel_.code[path.pc];
  const Register& members = state_.registers[instruction.in[instruction.num_in - 1]];
  Path& arrived = Join(waiting_, path);
  Mask ready = 0;
  ForEachLane(arrived.lanes, [&](int lane) {
    const Mask missing = FromBits<Mask>(members[lane]) & all_lanes_ & ~arrived.lanes;
    ready |= Mask{missing == 0} << lane;
  });
  if (ready == 0) return;
  arrived.lanes &= ~ready;
  std::erase_if(waiting_, [](Path other) { return other.lanes == 0; });
  instruction.run(instruction, state_, ready);
  Join(runnable_, {path.pc + 1, ready});
}

void Warp::Stop(int pc, const std::string& problem) const {
  throw Fault("warp " + std::to_string(state_.first_thread / kWarpSize) + ", at \"" +
              kernel_.text[pc] + "\": " + problem);
}

}  // namespace paddle_mini::ptx
