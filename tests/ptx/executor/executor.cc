#include "tests/ptx/executor/executor.h"

#include <algorithm>
#include <numeric>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/executor/warp.h"

namespace paddle_mini::ptx {
namespace {

Extent PlaceIn(Extent extent, int64_t index) {
  return {static_cast<uint32_t>(index % extent[0]),
          static_cast<uint32_t>(index / extent[0] % extent[1]),
          static_cast<uint32_t>(index / extent[0] / extent[1])};
}

void Fill(Register* registers, SpecialRegister first, Extent values) {
  for (int axis = 0; axis < 3; ++axis) registers[first + axis].fill(values[axis]);
}

// Sets the registers that are the same for every warp.
void SetConstants(const Launch& launch, Register* registers) {
  for (const auto& [index, bits] : launch.kernel->constants) registers[index].fill(bits);
  Fill(registers, kBlockSize, launch.block);
  Fill(registers, kGridSize, launch.grid);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    registers[kLaneId][lane] = lane;
    registers[kLanesBelow][lane] = (Mask{1} << lane) - 1;
  }
}

void SetPlace(const Launch& launch, Extent block, WarpState& warp) {
  Fill(warp.registers, kBlockId, block);
  Extent thread = PlaceIn(launch.block, warp.first_thread);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int axis = 0; axis < 3; ++axis) warp.registers[kThreadId + axis][lane] = thread[axis];
    for (int axis = 0; axis < 3 && ++thread[axis] == launch.block[axis]; ++axis) thread[axis] = 0;
  }
}

void RunBlock(const Launch& launch, Extent place, BlockState& block, std::vector<Warp*>& warps,
              std::minstd_rand& random) {
  block.races.BeginBlock();
  if (const size_t bytes = launch.kernel->shared_bytes + launch.dynamic_shared_bytes; bytes > 0)
    block.shared.Reset(bytes);
  block.local.assign(block.threads * block.local_bytes, std::byte{0xff});
  for (bool is_start = true;; is_start = false) {
    std::shuffle(warps.begin(), warps.end(), random);
    block.votes = 0;
    int barrier = Warp::kExited, longest_chain = 0;
    for (Warp* warp : warps) {
      if (is_start) {
        SetPlace(launch, place, warp->state());
        warp->Start();
      }
      const int reached = warp->Run();
      if (warp != warps[0] && reached != barrier)
        throw Fault("warps part ways: some wait at a block barrier that others do not reach");
      barrier = reached;
      longest_chain = std::max(longest_chain, warp->chain().length());
    }
    if (barrier == Warp::kExited) return;
    block.races.PassBlockBarrier();
    for (Warp* warp : warps) {
      warp->chain().WaitUntil(longest_chain);
      warp->PassBlockBarrier();
    }
  }
}

}  // namespace

LaunchCounts Executor::Run(const Launch& launch) {
  const Kernel& kernel = *launch.kernel;
  std::vector<std::byte> parameters = launch.parameters;
  BlockState block{memory_, races_, parameters, static_cast<int>(Volume(launch.block)),
                   kernel.local_bytes};
  const int num_warps = (block.threads + kWarpSize - 1) / kWarpSize;

  // With no barrier each warp ends before the next begins, so all can use one set of registers.
  const size_t num_sets = kernel.has_block_barrier ? num_warps : 1;
  registers_.resize(std::max(registers_.size(), num_sets * kernel.num_registers));
  for (size_t set = 0; set < num_sets; ++set)
    SetConstants(launch, &registers_[set * kernel.num_registers]);
  std::vector<Warp> warps;
  std::vector<Warp*> warp_order;
  warps.reserve(num_warps);
  for (int i = 0; i < num_warps; ++i) {
    const WarpState state{block, &registers_[i % num_sets * kernel.num_registers], i * kWarpSize};
    warp_order.push_back(&warps.emplace_back(kernel, state));
  }

  std::vector<int64_t> blocks(Volume(launch.grid));
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), random_);
  LaunchCounts counts{.kernel = kernel.name, .warps = Volume(launch.grid) * num_warps};
  races_.BeginLaunch();
  for (const int64_t index : blocks) {
    try {
      RunBlock(launch, PlaceIn(launch.grid, index), block, warp_order, random_);
    } catch (const Fault& fault) {
      throw Fault("kernel " + kernel.name + ", block " + std::to_string(index) + ", " +
                  fault.what());
    }
    for (Warp& warp : warps) {
      counts.instructions = std::max(counts.instructions, warp.MostInstructions());
      counts.dependent_loads = std::max<int64_t>(counts.dependent_loads, warp.chain().length());
    }
  }
  counts.values = block.values;
  return counts;
}

}  // namespace paddle_mini::ptx
