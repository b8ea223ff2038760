#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/kernel.h"
#include "tests/ptx/executor/syntax.h"

namespace paddle_mini::ptx {
namespace {

using Kind = Instruction::Kind;

constexpr size_t kSharedAlignment = 16;

size_t RoundUp(size_t bytes, size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

// A declaration such as ".shared .align 4 .b8 sums[128]" or ".param .u64 count".
struct Variable {
  explicit Variable(const std::string& declaration) {
    const std::vector<std::string> words = Words(declaration, " \t\n");
    const std::vector<std::string> name_and_length = Words(words.back(), "[]");
    name = name_and_length[0];
    is_dynamic = words.back().ends_with("[]");
    for (size_t i = 1; i + 1 < words.size() && words[i] != ".ptr"; ++i) {
      if (words[i] == ".align") {
        alignment = std::stoul(words[++i]);
      } else {
        bytes = std::stoul(words[i].substr(2)) / 8;
      }
    }
    alignment = std::max(alignment, bytes);
    if (name_and_length.size() > 1) bytes *= std::stoul(name_and_length[1]);
  }

  std::string name;
  size_t bytes = 0;
  size_t alignment = 1;
  bool is_dynamic = false;
};

// Floats are written as their bits in hexadecimal, after "0f" or "0d".
uint64_t BitsOfNumber(const std::string& text) {
  if (text.starts_with("0f") || text.starts_with("0d"))
    return std::stoull(text.substr(2), nullptr, 16);
  return std::stoull(text, nullptr, 0);
}

class Decoder {
 public:
  explicit Decoder(Kernel& kernel) : kernel_(kernel), scopes_(1) {
    const std::pair<std::string, int> vectors[] = {{"%tid.", kThreadId},
                                                   {"%ntid.", kBlockSize},
                                                   {"%ctaid.", kBlockId},
                                                   {"%nctaid.", kGridSize}};
    for (const auto& [name, first] : vectors) {
      for (int axis = 0; axis < 3; ++axis) scopes_[0][name + "xyz"[axis]] = first + axis;
    }
    scopes_[0]["%laneid"] = kLaneId;
    scopes_[0]["%lanemask_lt"] = kLanesBelow;
    scopes_[0]["WARP_SZ"] = ConstantRegister(kWarpSize);
    scopes_[0]["_"] = kUnused;
  }

  void Decode(const EntryText& entry) {
    for (const std::string& declaration : entry.parameters) {
      const Variable parameter(declaration);
      kernel_.parameters.push_back({Place(parameter, kernel_.parameter_bytes), parameter.bytes});
    }
    ReadThreadLimit(entry.attributes);
    PlaceSharedVariables(entry.statements);
    for (const std::string& statement : entry.statements) Add(statement);
    Add("ret");
    for (const auto& [branch, label] : branches_) kernel_.code[branch].target = labels_.at(label);
  }

 private:
  static constexpr int kUnused = -1;  // A register gets an index when it is first used.

  // Puts a variable at the end of a space. Its name then stands for its address.
  size_t Place(const Variable& variable, size_t& space_bytes) {
    const size_t address = RoundUp(space_bytes, variable.alignment);
    scopes_[0][variable.name] = ConstantRegister(address);
    space_bytes = address + variable.bytes;
    return address;
  }

  void ReadThreadLimit(const std::string& attributes) {
    const std::vector<std::string> words = Words(attributes, " \t\n,");
    auto word = std::ranges::find(words, ".maxntid");
    if (word == words.end()) return;
    kernel_.most_threads = 1;
    while (++word != words.end() && !word->starts_with('.'))
      kernel_.most_threads *= std::stoi(*word);
  }

  void PlaceSharedVariables(const std::vector<std::string>& statements) {
    std::vector<std::string> dynamic;
    for (const std::string& statement : statements) {
      if (!statement.starts_with(".shared")) continue;
      if (const Variable variable(statement); variable.is_dynamic) {
        dynamic.push_back(variable.name);
      } else {
        Place(variable, kernel_.shared_bytes);
      }
    }
    if (!dynamic.empty()) kernel_.shared_bytes = RoundUp(kernel_.shared_bytes, kSharedAlignment);
    for (const std::string& name : dynamic)
      scopes_[0][name] = ConstantRegister(kernel_.shared_bytes);
  }

  void Add(const std::string& statement) {
    if (statement == "{") {
      scopes_.emplace_back();
    } else if (statement == "}") {
      scopes_.pop_back();
    } else if (statement.ends_with(':')) {
      labels_[statement.substr(0, statement.size() - 1)] = static_cast<int>(kernel_.code.size());
    } else if (statement.starts_with(".reg")) {
      DeclareRegisters(statement);
    } else if (statement.starts_with(".local")) {
      Place(Variable(statement), kernel_.local_bytes);
    } else if (statement.starts_with(".param")) {
      throw Fault("it calls a function that was not inlined, which the executor cannot do");
    } else if (!statement.starts_with(".shared") && !statement.starts_with(".pragma")) {
      kernel_.text.push_back(statement);
      kernel_.code.push_back(DecodeInstruction(statement));
      kernel_.has_block_barrier |= kernel_.code.back().kind == Kind::kBlockBarrier;
    }
  }

  // ".reg .b32 %r<3>" declares %r0, %r1 and %r2.
  void DeclareRegisters(const std::string& declaration) {
    const std::vector<std::string> words = Words(declaration, " ,");
    for (const std::string& word : words) {
      if (word.starts_with('.')) continue;
      const std::vector<std::string> name_and_count = Words(word, "<>");
      if (name_and_count.size() == 1) {
        scopes_.back()[word] = kUnused;
        continue;
      }
      for (int i = std::stoi(name_and_count[1]); i-- > 0;)
        scopes_.back()[name_and_count[0] + std::to_string(i)] = kUnused;
    }
  }

  Instruction DecodeInstruction(std::string_view text) {
    const auto take_word = [&] {
      const std::string word(text.substr(0, text.find(' ')));
      text.remove_prefix(std::min(word.size() + 1, text.size()));
      return word;
    };
    const std::string guard = text.starts_with('@') ? take_word() : "";
    std::string opcode = take_word();
    const std::vector<std::string> operands = Operands(text);
    if (opcode.starts_with("mov.") && text.find('{') != std::string_view::npos)
      opcode = (operands[0].starts_with('{') ? "unpack" : "pack") + opcode.substr(3);

    const std::optional<Instruction> known = FindInstruction(opcode);
    if (!known) throw Unknown("instruction", opcode);
    Instruction instruction = *known;
    if (!guard.empty()) {
      instruction.guard_is_negated = guard[1] == '!';
      instruction.guard = RegisterOf(Words(guard, "@!")[0]);
    }
    if (instruction.kind == Kind::kBranch) {
      branches_.emplace_back(kernel_.code.size(), operands.at(0));
    } else {
      ReadOperands(operands, instruction);
    }
    if (instruction.num_in != known->num_in) throw Unknown("form of", opcode);
    return instruction;
  }

  // The first operand is the result, if there is one. It may be a vector "{a,b}" or a pair "a|p".
  void ReadOperands(const std::vector<std::string>& operands, Instruction& instruction) {
    const bool has_result = instruction.num_out > 0;
    instruction.num_in = instruction.num_out = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].starts_with('[')) {
        const std::vector<std::string> terms = Words(operands[i], "[+]");
        instruction.in.at(instruction.num_in++) = RegisterOf(terms[0]);
        if (terms.size() > 1) instruction.offset = std::stoll(terms[1], nullptr, 0);
        continue;
      }
      for (const std::string& name : Words(operands[i], "{,|}")) {
        int& index = i == 0 && has_result ? instruction.out.at(instruction.num_out++)
                                          : instruction.in.at(instruction.num_in++);
        index = RegisterOf(name);
      }
    }
    if (instruction.kind == Kind::kCompute && !operands.empty() &&
        operands[0].find('|') != std::string::npos)
      throw Unknown("pair of results", operands[0]);
  }

  int RegisterOf(const std::string& name) {
    if (std::isdigit(name[0]) || name[0] == '-') return ConstantRegister(BitsOfNumber(name));
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto found = scope->find(name);
      if (found == scope->end()) continue;
      if (found->second == kUnused) found->second = kernel_.num_registers++;
      return found->second;
    }
    throw Unknown("operand", name);
  }

  int ConstantRegister(uint64_t bits) {
    const auto [constant, is_new] = constants_.try_emplace(bits, kernel_.num_registers);
    if (is_new) kernel_.constants.push_back({kernel_.num_registers++, bits});
    return constant->second;
  }

  Fault Unknown(const std::string& what, const std::string& name) const {
    return Fault("the executor does not know the " + what + " \"" + name + "\", in \"" +
                 kernel_.text.back() + "\". Add it under tests/ptx/executor/");
  }

  Kernel& kernel_;
  std::vector<std::unordered_map<std::string, int>> scopes_;  // From names to registers.
  std::map<uint64_t, int> constants_;
  std::map<std::string, int> labels_;
  std::vector<std::pair<size_t, std::string>> branches_;
};

}  // namespace

Kernel DecodeKernel(std::string_view module, const std::string& symbol) {
  Kernel kernel{.name = ReadableName(symbol)};
  try {
    Decoder(kernel).Decode(FindEntry(module, symbol));
  } catch (const std::exception& error) {
    throw Fault("kernel " + kernel.name + ": " + error.what());
  }
  return kernel;
}

}  // namespace paddle_mini::ptx
