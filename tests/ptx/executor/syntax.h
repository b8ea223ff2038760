#pragma once

#include <string>
#include <string_view>
#include <vector>

// Splits PTX text into statements and words, and gives them no meaning.

namespace paddle_mini::ptx {

struct EntryText {
  std::vector<std::string> parameters;
  std::string attributes;  // Such as ".maxntid 128, 1, 1".
  // Each is a declaration, an instruction, a label with its colon, "{" or "}". The module's shared
  // variables that the entry names come first.
  std::vector<std::string> statements;
};

EntryText FindEntry(std::string_view module, const std::string& symbol);

// The pieces between any of the `separators`, without empty ones.
std::vector<std::string> Words(std::string_view text, std::string_view separators);

// Splits at the commas that are outside braces, and removes all spaces.
std::vector<std::string> Operands(std::string_view text);

// Turns a mangled name into one like "RunRows<SumKernel>".
std::string ReadableName(const std::string& symbol);

}  // namespace paddle_mini::ptx
