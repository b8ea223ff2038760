#include <algorithm>

#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/lanewise.h"

namespace paddle_mini::ptx {
namespace {

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

constexpr uint64_t LowBits(uint32_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// Bits above a value's size are never read, so these work for all sizes and either sign.
void AddForAnyType(InstructionTable& table, const std::string& type) {
  using U = uint64_t;
  table["mov" + type] = Lanewise([](U a) { return a; });
  table["selp" + type] = Lanewise([](U a, U b, U p) { return (p & 1) != 0 ? a : b; });
  if (type[1] == 'b' || type == ".pred") {
    table["and" + type] = Lanewise([](U a, U b) { return a & b; });
    table["or" + type] = Lanewise([](U a, U b) { return a | b; });
    table["xor" + type] = Lanewise([](U a, U b) { return a ^ b; });
    table["not" + type] = Lanewise([](U a) { return ~a; });
  } else if (type[1] != 'f') {
    table["add" + type] = Lanewise([](U a, U b) { return a + b; });
    table["sub" + type] = Lanewise([](U a, U b) { return a - b; });
    table["neg" + type] = Lanewise([](U a) { return -a; });
    table["mul.lo" + type] = Lanewise([](U a, U b) { return a * b; });
    table["mad.lo" + type] = Lanewise([](U a, U b, U c) { return a * b + c; });
  }
}

// The field of `length` bits from `start`, extended by its last bit if T is signed.
template <class T>
uint64_t ExtractField(T value, uint32_t start, uint32_t length) {
  if (length == 0) return 0;
  const uint32_t inside = start >= kBits<T> ? 0 : std::min(length, kBits<T> - start);
  const uint64_t field = inside == 0 ? 0 : ToBits(value) >> start & LowBits(inside);
  const uint32_t last = std::min(start + length, kBits<T>) - 1;
  return std::is_signed_v<T> && (value >> last & 1) != 0 ? field | ~LowBits(inside) : field;
}

// Wide is twice as large as T.
template <class T, class Wide>
void AddIntegerArithmetic(InstructionTable& table, const std::string& type) {
  table["min" + type] = Lanewise([](T a, T b) { return a < b ? a : b; });
  table["max" + type] = Lanewise([](T a, T b) { return a > b ? a : b; });
  table["mul.hi" + type] =
      Lanewise([](T a, T b) { return static_cast<T>(Wide{a} * b >> kBits<T>); });
  // A GPU does not trap on a divisor of 0, or on a quotient that overflows.
  table["div" + type] = Lanewise([](T a, T b) -> T {
    if (std::is_signed_v<T> && b == T(-1)) return static_cast<T>(-ToBits(a));
    return b == 0 ? T(-1) : a / b;
  });
  table["rem" + type] = Lanewise([](T a, T b) -> T {
    if (std::is_signed_v<T> && b == T(-1)) return 0;
    return b == 0 ? T(-1) : a % b;
  });
  table["shr" + type] = Lanewise([](T a, uint32_t count) -> T {
    if (std::is_signed_v<T>) return a >> std::min(count, kBits<T> - 1);
    return count < kBits<T> ? a >> count : 0;
  });
  table["bfe" + type] =
      Lanewise([](T a, uint8_t start, uint8_t length) { return ExtractField(a, start, length); });
  table["setp.eq" + type] = Lanewise([](T a, T b) { return a == b; });
  table["setp.ne" + type] = Lanewise([](T a, T b) { return a != b; });
  table["setp.lt" + type] = Lanewise([](T a, T b) { return a < b; });
  table["setp.le" + type] = Lanewise([](T a, T b) { return a <= b; });
  table["setp.gt" + type] = Lanewise([](T a, T b) { return a > b; });
  table["setp.ge" + type] = Lanewise([](T a, T b) { return a >= b; });
  if constexpr (std::is_signed_v<T>)
    table["abs" + type] = Lanewise([](T a) { return a < 0 ? -ToBits(a) : ToBits(a); });
  if constexpr (sizeof(T) < 8) {
    table["mul.wide" + type] = Lanewise([](T a, T b) { return Wide{a} * b; });
    table["mad.wide" + type] =
        Lanewise([](T a, T b, uint64_t c) { return ToBits(Wide{a} * b) + c; });
  }
}

template <class U>
void AddBitInstructions(InstructionTable& table, const std::string& size) {
  const std::string type = ".b" + size;
  for (const std::string name : {"shr", "setp.eq", "setp.ne"})
    table[name + type] = table.at(name + ".u" + size);
  table["shl" + type] =
      Lanewise([](uint64_t a, uint32_t count) { return count < 64 ? a << count : 0; });
  table["popc" + type] = Lanewise([](U a) { return std::popcount(a); });
  table["clz" + type] = Lanewise([](U a) { return std::countl_zero(a); });
  table["bfind.u" + size] = Lanewise([](U a) { return static_cast<int>(std::bit_width(a)) - 1; });
  table["bfind.shiftamt.u" + size] =
      Lanewise([](U a) { return a == 0 ? -1 : std::countl_zero(a); });
  table["brev" + type] = Lanewise([](U a) {
    uint64_t reversed = 0;
    for (uint32_t bit = 0; bit < kBits<U>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
  });
  table["bfi" + type] = Lanewise([](uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
    if (start >= kBits<U>) return into;
    const uint64_t place = LowBits(length) << start;
    return (into & ~place) | (field << start & place);
  });
}

uint64_t Join(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

// Each of the low four digits of `choices` picks one of eight bytes, or that byte's sign.
uint32_t PermuteBytes(uint64_t bytes, uint32_t choices) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, choices >>= 4) {
    const auto byte = static_cast<int8_t>(bytes >> 8 * (choices & 7));
    result |= uint32_t{static_cast<uint8_t>((choices & 8) != 0 ? byte >> 7 : byte)} << 8 * i;
  }
  return result;
}

template <int kTotalBits>
void Unpack(const Instruction& instruction, WarpState& warp, Mask lanes) {
  ForEachLane(lanes, [&](int lane) {
    const uint64_t whole = warp.registers[instruction.in[0]][lane];
    for (int i = 0; i < instruction.num_out; ++i)
      warp.registers[instruction.out[i]][lane] = whole >> i * kTotalBits / instruction.num_out;
  });
}

// "pack" and "unpack" are the decoder's names for a mov from and to a vector.
void AddRearrangements(InstructionTable& table) {
  using U = uint32_t;
  table["pack.b32"] = Lanewise([](uint16_t low, U high) { return high << 16 | low; });
  table["pack.b64"] = Lanewise([](U low, U high) { return Join(low, high); });
  table["unpack.b32"] = {.run = Unpack<32>, .num_in = 1, .num_out = 2};
  table["unpack.b64"] = {.run = Unpack<64>, .num_in = 1, .num_out = 2};
  table["prmt.b32"] = Lanewise([](U a, U b, U c) { return PermuteBytes(Join(a, b), c); });
  table["shf.l.wrap.b32"] = Lanewise([](U a, U b, U n) { return Join(a, b) << n % 32 >> 32; });
  table["shf.r.wrap.b32"] = Lanewise([](U a, U b, U n) { return Join(a, b) >> n % 32; });
}

}  // namespace

void AddIntegerInstructions(InstructionTable& table) {
  for (const char* type : {".pred", ".b16", ".b32", ".b64", ".u16", ".u32", ".u64", ".s16", ".s32",
                           ".s64", ".f32", ".f64"})
    AddForAnyType(table, type);
  AddIntegerArithmetic<int16_t, int32_t>(table, ".s16");
  AddIntegerArithmetic<int32_t, int64_t>(table, ".s32");
  AddIntegerArithmetic<int64_t, __int128_t>(table, ".s64");
  AddIntegerArithmetic<uint16_t, uint32_t>(table, ".u16");
  AddIntegerArithmetic<uint32_t, uint64_t>(table, ".u32");
  AddIntegerArithmetic<uint64_t, __uint128_t>(table, ".u64");
  AddBitInstructions<uint16_t>(table, "16");
  AddBitInstructions<uint32_t>(table, "32");
  AddBitInstructions<uint64_t>(table, "64");
  AddRearrangements(table);
}

}  // namespace paddle_mini::ptx
