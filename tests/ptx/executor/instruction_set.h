#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/ptx/executor/kernel.h"

// The instructions that the executor knows, as NVIDIA's "Parallel Thread Execution ISA" defines
// them.

namespace paddle_mini::ptx {

// An instruction with no operands yet. Its num_in says how many inputs it takes, and its num_out is
// above 0 if it has a result.
std::optional<Instruction> FindInstruction(const std::string& opcode);

// The parts of the set, each in a file of its own. The table's opcodes leave out the modifiers that
// FindInstruction ignores.
using InstructionTable = std::unordered_map<std::string, Instruction>;
void AddIntegerInstructions(InstructionTable& table);
void AddFloatInstructions(InstructionTable& table);
void AddConversions(InstructionTable& table);
void AddCollectiveInstructions(InstructionTable& table);
// Loads, stores and atomics have too many forms to list. This takes an opcode split at its dots.
std::optional<Instruction> FindMemoryInstruction(const std::vector<std::string>& words);

}  // namespace paddle_mini::ptx
