#include <cmath>
#include <limits>

#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/lanewise.h"

// The opcode of a conversion ends with the result's type, and then the input's.

namespace paddle_mini::ptx {
namespace {

// Calls f(T(), its suffix) for each integer type T.
template <class F>
void ForEachInteger(const F& f) {
  f(int8_t(), ".s8");
  f(int16_t(), ".s16");
  f(int32_t(), ".s32");
  f(int64_t(), ".s64");
  f(uint8_t(), ".u8");
  f(uint16_t(), ".u16");
  f(uint32_t(), ".u32");
  f(uint64_t(), ".u64");
}

template <class To, class From>
Instruction Cast() {
  return Lanewise([](From a) { return static_cast<To>(a); });
}

// A float that is out of range gives the nearest integer in range. NaN gives 0, unless either type
// has 64 bits.
template <class To, class From>
To Saturate(From whole) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>) {
    return whole;
  } else {
    if (std::isnan(whole))
      return sizeof(To) == 8 || sizeof(From) == 8 ? To{1} << (8 * sizeof(To) - 1) : 0;
    if (whole >= static_cast<From>(Limits::max())) return Limits::max();
    return whole <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(whole);
  }
}

template <class To, class From>
void AddRoundings(InstructionTable& table, const std::string& types) {
  table["cvt.rni" + types] = Lanewise([](From a) { return Saturate<To>(std::nearbyint(a)); });
  table["cvt.rzi" + types] = Lanewise([](From a) { return Saturate<To>(std::trunc(a)); });
  table["cvt.rmi" + types] = Lanewise([](From a) { return Saturate<To>(std::floor(a)); });
  table["cvt.rpi" + types] = Lanewise([](From a) { return Saturate<To>(std::ceil(a)); });
}

template <class Float>
void AddFloatConversions(InstructionTable& table, const std::string& type) {
  ForEachInteger([&]<class Integer>(Integer, const std::string& integer) {
    table["cvt" + type + integer] = Cast<Float, Integer>();
    if constexpr (sizeof(Integer) >= 4) AddRoundings<Integer, Float>(table, integer + type);
  });
  AddRoundings<Float, Float>(table, type + type);
  table["cvt.sat" + type + type] = Lanewise([](Float a) { return a > 1 ? 1 : a > 0 ? a : 0; });
}

template <Space kSpace>
void AddAddressConversions(InstructionTable& table, const std::string& space) {
  table["cvta" + space + ".u64"] = Lanewise([](uint64_t a) { return a + WindowOf(kSpace); });
  table["cvta.to" + space + ".u64"] = Lanewise([](uint64_t a) { return a - WindowOf(kSpace); });
}

}  // namespace

void AddConversions(InstructionTable& table) {
  ForEachInteger([&]<class To>(To, const std::string& to) {
    ForEachInteger([&]<class From>(From, const std::string& from) {
      table["cvt" + to + from] = Cast<To, From>();
    });
  });
  AddFloatConversions<float>(table, ".f32");
  AddFloatConversions<double>(table, ".f64");
  table["cvt.f32.f64"] = Cast<float, double>();
  table["cvt.f64.f32"] = Cast<double, float>();
  AddAddressConversions<Space::kGlobal>(table, ".global");
  AddAddressConversions<Space::kShared>(table, ".shared");
  AddAddressConversions<Space::kLocal>(table, ".local");
  AddAddressConversions<Space::kParameter>(table, ".param");
}

}  // namespace paddle_mini::ptx
