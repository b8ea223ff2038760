#include "tests/ptx/executor/syntax.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr size_t kNowhere = std::string_view::npos;

// Removes and returns the text before `end`, and removes `end` too.
std::string_view TakeUntil(std::string_view& text, char end) {
  const size_t length = text.find(end);
  if (length == kNowhere) throw Fault(std::string("the PTX ends with no '") + end + "'");
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length + 1);
  return taken;
}

std::string WithSingleSpaces(std::string_view text) {
  std::string joined;
  for (const std::string& word : Words(text, kSpaces)) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

// `text` begins just inside an entry's opening brace.
std::vector<std::string> Statements(std::string_view text) {
  std::vector<std::string> statements;
  for (int depth = 1; depth > 0;) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(kSpaces));
    if (word.starts_with("//") || word == ".loc") {
      TakeUntil(text, '\n');
    } else if (word.starts_with('{') || word.starts_with('}')) {
      depth += word[0] == '{' ? 1 : -1;
      statements.emplace_back(1, word[0]);
      text.remove_prefix(1);
    } else if (word.ends_with(':')) {
      statements.emplace_back(word);
      text.remove_prefix(word.size());
    } else {
      statements.push_back(WithSingleSpaces(TakeUntil(text, ';')));
    }
  }
  statements.pop_back();
  return statements;
}

// Dynamic shared memory, and variables that several kernels use, are declared outside the entries.
void AddSharedVariables(std::string_view module, std::vector<std::string>& statements) {
  const auto is_named = [&](const std::string& name) {
    return std::ranges::any_of(
        statements, [&](const std::string& statement) { return statement.find(name) != kNowhere; });
  };
  std::vector<std::string> used;
  for (size_t at = 0; (at = module.find(".shared .align", at)) != kNowhere; ++at) {
    const std::string declaration(module.substr(at, module.find(';', at) - at));
    const std::string name = Words(Words(declaration, kSpaces).back(), "[")[0];
    if (is_named(name) && std::ranges::count(statements, WithSingleSpaces(declaration)) == 0)
      used.push_back(declaration);
  }
  statements.insert(statements.begin(), used.begin(), used.end());
}

void EraseAll(std::string& text, std::string_view part) {
  for (size_t at = 0; (at = text.find(part, at)) != kNowhere;) text.erase(at, part.size());
}

}  // namespace

EntryText FindEntry(std::string_view module, const std::string& symbol) {
  const size_t start = module.find(".entry " + symbol + "(");
  if (start == kNowhere) throw Fault("its PTX is not in the module");
  std::string_view text = module.substr(start);
  TakeUntil(text, '(');
  EntryText entry;
  for (const std::string& parameter : Words(TakeUntil(text, ')'), ",")) {
    if (parameter.find(".param") != kNowhere) entry.parameters.push_back(parameter);
  }
  entry.attributes = TakeUntil(text, '{');
  entry.statements = Statements(text);
  AddSharedVariables(module, entry.statements);
  return entry;
}

std::vector<std::string> Words(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != kNowhere;) {
    words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

std::vector<std::string> Operands(std::string_view text) {
  std::vector<std::string> operands(1);
  bool is_in_braces = false;
  for (const char letter : text) {
    if (letter == '{' || letter == '}') is_in_braces = letter == '{';
    if (letter == ',' && !is_in_braces) {
      operands.emplace_back();
    } else if (letter != ' ') {
      operands.back() += letter;
    }
  }
  if (operands.back().empty()) operands.pop_back();
  return operands;
}

std::string ReadableName(const std::string& symbol) {
  char* demangled = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  if (demangled == nullptr) return symbol;
  std::string name = demangled;
  std::free(demangled);
  for (const char* part :
       {"void ", "paddle_mini::", "(anonymous namespace)::", "with_cuda::", "cuda::"})
    EraseAll(name, part);
  // The parameters are in the last pair of outer parentheses.
  for (int depth = 0; name.ends_with(')') || depth > 0; name.pop_back()) {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
  }
  return name;
}

}  // namespace paddle_mini::ptx
