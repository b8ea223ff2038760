#include "tests/ptx/executor/instruction_set.h"

#include <set>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/executor/syntax.h"

namespace paddle_mini::ptx {
namespace {

void Trap(const Instruction& /*instruction*/, WarpState& /*warp*/, Mask /*lanes*/) {
  throw Fault("it traps");
}

InstructionTable MakeTable() {
  InstructionTable table;
  table["bra"] = {.kind = Instruction::Kind::kBranch};
  table["ret"] = table["exit"] = {.kind = Instruction::Kind::kExit};
  table["trap"] = {.run = Trap};
  AddIntegerInstructions(table);
  AddFloatInstructions(table);
  AddConversions(table);
  AddCollectiveInstructions(table);
  return table;
}

}  // namespace

std::optional<Instruction> FindInstruction(const std::string& opcode) {
  static const InstructionTable kTable = MakeTable();
  // Floats are rounded to nearest, approximations are exact, and denormals are kept. The last two
  // modifiers only promise that lanes are together.
  static const std::set<std::string> kIgnored = {"rn", "approx", "full", "ftz", "uni", "aligned"};
  const std::vector<std::string> words = Words(opcode, ".");
  std::string plain;
  for (const std::string& word : words) {
    if (!kIgnored.contains(word)) plain += (plain.empty() ? "" : ".") + word;
  }
  const auto found = kTable.find(plain);
  return found != kTable.end() ? found->second : FindMemoryInstruction(words);
}

}  // namespace paddle_mini::ptx
