#pragma once

#include <vector>

#include "tests/ptx/executor/load_chain.h"
#include "tests/ptx/executor/state.h"

namespace paddle_mini::ptx {

// Runs a warp's lanes together while they are at the same instruction. When they diverge, those at
// the earliest instruction go first, which mostly brings them together again.
class Warp {
 public:
  Warp(const Kernel& kernel, WarpState state);

  WarpState& state() { return state_; }
  LoadChain& chain() { return chain_; }
  int64_t MostInstructions() const;

  // Puts every lane at the kernel's first instruction.
  void Start();

  // Runs until all lanes have exited, which gives kExited, or all are at one block barrier, which
  // gives its index. Throws a Fault if they can do neither.
  static constexpr int kExited = -1;
  int Run();

  void PassBlockBarrier();

 private:
  struct Path {
    int pc;
    Mask lanes;
  };

  // Keeps the paths in order, with the earliest last, and returns the one at path.pc.
  static Path& Join(std::vector<Path>& paths, Path path);

  void Follow(Path path);
  void Divide(Path path, Mask active);
  void ArriveAtWarpWide(Path path);
  [[noreturn]] void Stop(int pc, const std::string& problem) const;

  const Kernel& kernel_;
  WarpState state_;
  Mask all_lanes_;  // A block's last warp may have fewer than 32.
  std::vector<Path> runnable_;
  std::vector<Path> waiting_;
  std::array<int64_t, kWarpSize> instructions_ = {};
  LoadChain chain_;
};

}  // namespace paddle_mini::ptx
