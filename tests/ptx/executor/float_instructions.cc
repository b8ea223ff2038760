#include <cmath>

#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/lanewise.h"

namespace paddle_mini::ptx {
namespace {

template <class T>
void AddFloatArithmetic(InstructionTable& table, const std::string& type) {
  table["add" + type] = Lanewise([](T a, T b) { return a + b; });
  table["sub" + type] = Lanewise([](T a, T b) { return a - b; });
  table["mul" + type] = Lanewise([](T a, T b) { return a * b; });
  table["div" + type] = Lanewise([](T a, T b) { return a / b; });
  table["fma" + type] = Lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  table["neg" + type] = Lanewise([](T a) { return -a; });
  table["abs" + type] = Lanewise([](T a) { return std::abs(a); });
  table["min" + type] = Lanewise([](T a, T b) { return std::fmin(a, b); });
  table["max" + type] = Lanewise([](T a, T b) { return std::fmax(a, b); });
  table["rcp" + type] = Lanewise([](T a) { return 1 / a; });
  table["sqrt" + type] = Lanewise([](T a) { return std::sqrt(a); });
  table["rsqrt" + type] = Lanewise([](T a) { return 1 / std::sqrt(a); });
  table["copysign" + type] = Lanewise([](T sign, T size) { return std::copysign(size, sign); });
}

// Those that end in "u" are true if either side is NaN, and the others are false.
template <class T>
void AddFloatComparisons(InstructionTable& table, const std::string& type) {
  table["setp.eq" + type] = Lanewise([](T a, T b) { return a == b; });
  table["setp.ne" + type] = Lanewise([](T a, T b) { return a < b || a > b; });
  table["setp.lt" + type] = Lanewise([](T a, T b) { return a < b; });
  table["setp.le" + type] = Lanewise([](T a, T b) { return a <= b; });
  table["setp.gt" + type] = Lanewise([](T a, T b) { return a > b; });
  table["setp.ge" + type] = Lanewise([](T a, T b) { return a >= b; });
  table["setp.equ" + type] = Lanewise([](T a, T b) { return !(a < b || a > b); });
  table["setp.neu" + type] = Lanewise([](T a, T b) { return a != b; });
  table["setp.ltu" + type] = Lanewise([](T a, T b) { return !(a >= b); });
  table["setp.leu" + type] = Lanewise([](T a, T b) { return !(a > b); });
  table["setp.gtu" + type] = Lanewise([](T a, T b) { return !(a <= b); });
  table["setp.geu" + type] = Lanewise([](T a, T b) { return !(a < b); });
  table["setp.num" + type] = Lanewise([](T a, T b) { return !std::isunordered(a, b); });
  table["setp.nan" + type] = Lanewise([](T a, T b) { return std::isunordered(a, b); });
}

float RoundDown(double exact) {
  const auto nearest = static_cast<float>(exact);
  return nearest > exact ? std::nextafter(nearest, -INFINITY) : nearest;
}

}  // namespace

void AddFloatInstructions(InstructionTable& table) {
  AddFloatArithmetic<float>(table, ".f32");
  AddFloatArithmetic<double>(table, ".f64");
  AddFloatComparisons<float>(table, ".f32");
  AddFloatComparisons<double>(table, ".f64");
  // CUDA's expf, logf and their fast forms are made of these.
  table["ex2.f32"] = Lanewise([](float a) { return std::exp2(a); });
  table["lg2.f32"] = Lanewise([](float a) { return std::log2(a); });
  table["fma.rm.f32"] =
      Lanewise([](float a, float b, float c) { return RoundDown(double{a} * b + c); });
}

}  // namespace paddle_mini::ptx
