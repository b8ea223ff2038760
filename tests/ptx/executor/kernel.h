#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/ptx/executor/lanes.h"

// A kernel, decoded from PTX into the form that the executor runs.

namespace paddle_mini::ptx {

struct Instruction;
struct WarpState;

// Carries out an instruction for some of a warp's lanes.
using Operation = void (*)(const Instruction&, WarpState&, Mask);

enum class Space { kGeneric, kGlobal, kShared, kLocal, kParameter };

// Every operand is the index of a register, as constants are given registers too.
struct Instruction {
  enum class Kind {
    kCompute,
    kLoad,  // For these three, in[0] plus `offset` is the address.
    kStore,
    kAtomic,
    kBranch,
    kExit,
    kWarpWide,  // It waits for the lanes that its last input names.
    kBlockBarrier,
  };

  // Whether it can decide where or when a lane goes on.
  bool is_control() const { return kind >= Kind::kBranch; }

  Kind kind = Kind::kCompute;
  Operation run = nullptr;
  int guard = -1;  // The predicate that says which lanes take part, if there is one.
  bool guard_is_negated = false;
  int num_in = 0;
  int num_out = 0;
  std::array<int, 5> in = {};
  std::array<int, 4> out = {};
  int target = 0;  // Of a branch.

  Space space = Space::kGeneric;
  int64_t offset = 0;
  bool is_volatile = false;   // It may race with atomics and with others like it.
  bool is_read_only = false;  // A load through the cache that does not see the kernel's writes.
};

// The registers that say where a thread is. Each takes three, for x, y and z, up to kLaneId.
enum SpecialRegister {
  kThreadId = 0,
  kBlockSize = 3,
  kBlockId = 6,
  kGridSize = 9,
  kLaneId = 12,
  kLanesBelow,
  kNumSpecialRegisters,
};

struct Kernel {
  struct Parameter {
    size_t offset;
    size_t bytes;
  };
  struct Constant {
    int index;
    uint64_t bits;
  };

  std::string name;  // As a person would write it.
  std::vector<Instruction> code;
  std::vector<std::string> text;  // Of each instruction.
  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
  int num_registers = kNumSpecialRegisters;
  size_t parameter_bytes = 0;
  size_t shared_bytes = 0;  // Dynamic shared memory follows these.
  size_t local_bytes = 0;
  int most_threads = kMostBlockThreads;
  bool has_block_barrier = false;
};

// Decodes the entry `symbol` of a module. Throws a Fault that names anything it does not know.
Kernel DecodeKernel(std::string_view module, const std::string& symbol);

}  // namespace paddle_mini::ptx
