#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/state.h"

// Barriers, shuffles and votes. Their operations run once all the lanes that they name have come.

namespace paddle_mini::ptx {
namespace {

using Kind = Instruction::Kind;

enum class ShuffleMode { kUp, kDown, kButterfly, kIndex };

// The third input has the last lane to read from, and above it the bits that name a lane's segment.
template <ShuffleMode kMode>
void Shuffle(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const Register values = warp.registers[instruction.in[0]];  // The result may overwrite them.
  const Register& operands = warp.registers[instruction.in[1]];
  const Register& bounds = warp.registers[instruction.in[2]];
  const Register& members = warp.registers[instruction.in[3]];
  Register& results = warp.registers[instruction.out[0]];
  Register* const in_range =
      instruction.num_out > 1 ? &warp.registers[instruction.out[1]] : nullptr;
  ForEachLane(lanes, [&](int lane) {
    const int operand = FromBits<int>(operands[lane]) & 31, bound = FromBits<int>(bounds[lane]);
    const int segment = bound >> 8 & 31;
    const int limit = (lane & segment) | (bound & 31 & ~segment);
    int source = kMode == ShuffleMode::kUp          ? lane - operand
                 : kMode == ShuffleMode::kDown      ? lane + operand
                 : kMode == ShuffleMode::kButterfly ? lane ^ operand
                                                    : (lane & segment) | (operand & ~segment);
    const bool is_in_range = kMode == ShuffleMode::kUp ? source >= limit : source <= limit;
    if (!is_in_range) source = lane;
    // What comes from a lane that takes no part is undefined, so it is NaN here.
    const bool takes_part = Contains(lanes & FromBits<Mask>(members[lane]), source);
    results[lane] = takes_part ? values[source] : ~uint64_t{0};
    if (in_range) (*in_range)[lane] = is_in_range;
  });
}

Mask Ballot(Mask yes, Mask /*voters*/) { return yes; }
Mask Any(Mask yes, Mask /*voters*/) { return yes != 0; }
Mask All(Mask yes, Mask voters) { return yes == voters; }

template <Mask (*kResult)(Mask yes, Mask voters)>
void Vote(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const Mask yes = TrueLanes(warp.registers[instruction.in[0]]);
  ForEachLane(lanes, [&](int lane) {
    const Mask voters = lanes & FromBits<Mask>(warp.registers[instruction.in[1]][lane]);
    warp.registers[instruction.out[0]][lane] = kResult(yes & voters, voters);
  });
}

template <class T>
void MatchAny(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const Register values = warp.registers[instruction.in[0]];
  ForEachLane(lanes, [&](int lane) {
    Mask same = 0;
    ForEachLane(lanes & FromBits<Mask>(warp.registers[instruction.in[1]][lane]), [&](int other) {
      same |= Mask{FromBits<T>(values[other]) == FromBits<T>(values[lane])} << other;
    });
    warp.registers[instruction.out[0]][lane] = same;
  });
}

void ActiveMask(const Instruction& instruction, WarpState& warp, Mask lanes) {
  ForEachLane(lanes, [&](int lane) { warp.registers[instruction.out[0]][lane] = lanes; });
}

void WarpBarrier(const Instruction& /*instruction*/, WarpState& warp, Mask lanes) {
  warp.block.races.PassWarpBarrier(warp.first_thread, lanes);
}

void Fence(const Instruction& /*instruction*/, WarpState& warp, Mask /*lanes*/) {
  warp.block.races.PassFence();
}

int CountOfVotes(const BlockState& block) { return block.votes; }
int AnyVote(const BlockState& block) { return block.votes > 0; }
int AllVotes(const BlockState& block) { return block.votes == block.threads; }

template <int (*kResult)(const BlockState&)>
Instruction VotingBarrier() {
  const Operation run = [](const Instruction& instruction, WarpState& warp, Mask /*lanes*/) {
    warp.registers[instruction.out[0]].fill(kResult(warp.block));
  };
  return {.kind = Kind::kBlockBarrier, .run = run, .num_in = 2, .num_out = 1};
}

Instruction WarpWide(Operation run, int num_in, int num_out = 1) {
  return {.kind = Kind::kWarpWide, .run = run, .num_in = num_in, .num_out = num_out};
}

}  // namespace

void AddCollectiveInstructions(InstructionTable& table) {
  table["shfl.sync.up.b32"] = WarpWide(Shuffle<ShuffleMode::kUp>, 4);
  table["shfl.sync.down.b32"] = WarpWide(Shuffle<ShuffleMode::kDown>, 4);
  table["shfl.sync.bfly.b32"] = WarpWide(Shuffle<ShuffleMode::kButterfly>, 4);
  table["shfl.sync.idx.b32"] = WarpWide(Shuffle<ShuffleMode::kIndex>, 4);
  table["vote.sync.ballot.b32"] = WarpWide(Vote<Ballot>, 2);
  table["vote.sync.any.pred"] = WarpWide(Vote<Any>, 2);
  table["vote.sync.all.pred"] = WarpWide(Vote<All>, 2);
  table["match.any.sync.b32"] = WarpWide(MatchAny<uint32_t>, 2);
  table["match.any.sync.b64"] = WarpWide(MatchAny<uint64_t>, 2);
  table["activemask.b32"] = {.run = ActiveMask, .num_out = 1};
  table["bar.warp.sync"] = WarpWide(WarpBarrier, 1, 0);
  table["bar.sync"] = table["barrier.sync"] = {.kind = Kind::kBlockBarrier, .num_in = 1};
  table["bar.red.popc.u32"] = VotingBarrier<CountOfVotes>();
  table["bar.red.or.pred"] = VotingBarrier<AnyVote>();
  table["bar.red.and.pred"] = VotingBarrier<AllVotes>();
  table["membar.gl"] = table["fence.sc.gpu"] = table["fence.acq_rel.gpu"] = {.run = Fence};
}

}  // namespace paddle_mini::ptx
