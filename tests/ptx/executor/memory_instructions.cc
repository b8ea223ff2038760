#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "tests/ptx/executor/fault.h"
#include "tests/ptx/executor/instruction_set.h"
#include "tests/ptx/executor/state.h"

namespace paddle_mini::ptx {
namespace {

using Kind = Instruction::Kind;
using History = RaceDetector::History;

// What one lane's access refers to.
struct Place {
  std::byte* data;
  History* history;  // Null if threads do not share the memory.
};

Space SpaceOf(uint64_t generic_address) {
  for (const Space space : {Space::kShared, Space::kLocal, Space::kParameter}) {
    if (generic_address >> 32 == WindowOf(space) >> 32) return space;
  }
  return Space::kGlobal;
}

[[noreturn]] void ReportMisaligned(size_t bytes) {
  throw Fault("it is misaligned: the address is not a multiple of " + std::to_string(bytes));
}

// Addresses outside global memory have 32 bits.
Place LocateInBlock(BlockState& block, Space space, uint32_t offset, size_t bytes, int thread) {
  const size_t size = space == Space::kShared  ? block.shared.size()
                      : space == Space::kLocal ? block.local_bytes
                                               : block.parameters.size();
  if (offset + bytes > size) {
    throw Fault("it is out of bounds, at offset " + std::to_string(static_cast<int>(offset)) +
                " in a space of " + std::to_string(size) + " bytes");
  }
  if (space == Space::kShared)
    return {block.shared.data() + offset, block.shared.history() + offset / 4};
  if (space == Space::kLocal) return {&block.local[thread * size + offset], nullptr};
  return {&block.parameters[offset], nullptr};
}

// Checks each lane's address for `count` values of type T, and calls access(lane, place).
template <class T, class Access>
void ForEachAccess(const Instruction& instruction, WarpState& warp, Mask lanes, int count,
                   const Access& access) {
  const Register& bases = warp.registers[instruction.in[0]];
  const size_t bytes = count * sizeof(T);
  uint64_t previous = 0;
  int distinct = 0;
  ForEachLane(lanes, [&](int lane) {
    const uint64_t address = bases[lane] + instruction.offset;
    if ((address & (bytes - 1)) != 0) ReportMisaligned(bytes);
    const Space space = instruction.space == Space::kGeneric ? SpaceOf(address) : instruction.space;
    Place place;
    if (space == Space::kGlobal) {
      const Region& region = warp.block.global.Find(address, bytes);
      const uint64_t offset = DeviceMemory::OffsetOf(address);
      place = {region.data() + offset, region.history() + offset / 4};
      distinct += address != previous;
      previous = address;
    } else {
      place = LocateInBlock(warp.block, space, static_cast<uint32_t>(address), bytes,
                            warp.first_thread + lane);
    }
    // Threads may share a word by each using its own bytes, so smaller types are not followed.
    if (sizeof(T) < 4) place.history = nullptr;
    access(lane, place);
  });
  warp.block.values += distinct * count;
}

template <class T>
T ValueAt(Place place, int index) {
  T value;
  std::memcpy(&value, place.data + index * sizeof(T), sizeof(T));
  return value;
}

// Returns whether that changed the value.
template <class T>
bool SetValueAt(Place place, int index, T value) {
  const bool changes = ToBits(ValueAt<T>(place, index)) != ToBits(value);
  std::memcpy(place.data + index * sizeof(T), &value, sizeof(T));
  return changes;
}

template <class T, int kCount>
void Load(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const RaceDetector& races = warp.block.races;
  ForEachAccess<T>(instruction, warp, lanes, kCount, [&](int lane, Place place) {
    for (int i = 0; i < kCount; ++i)
      warp.registers[instruction.out[i]][lane] = ToBits(ValueAt<T>(place, i));
    if (!place.history || instruction.is_volatile) return;
    for (History& word : std::span(place.history, kCount * sizeof(T) / 4)) {
      if (instruction.is_read_only && races.WasWrittenInLaunch(word))
        throw Fault("it reads through the read-only cache a value that this launch wrote");
      races.Read(word, warp.first_thread + lane);
    }
  });
}

// Every warp begins by loading its parameters, nearly always from one address for all lanes.
template <class T, int kCount>
void LoadParameter(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const Register& bases = warp.registers[instruction.in[0]];
  const bool is_uniform = std::memcmp(&bases[0], &bases[1], sizeof bases - sizeof bases[0]) == 0;
  if (lanes != kAllLanes || !is_uniform) return Load<T, kCount>(instruction, warp, lanes);
  Load<T, kCount>(instruction, warp, 1);
  for (int i = 0; i < kCount; ++i) {
    Register& result = warp.registers[instruction.out[i]];
    result.fill(uint64_t{result[0]});
  }
}

template <class T, int kCount>
void Store(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const RaceDetector& races = warp.block.races;
  ForEachAccess<T>(instruction, warp, lanes, kCount, [&](int lane, Place place) {
    bool changes = false;
    for (int i = 0; i < kCount; ++i)
      changes |= SetValueAt(place, i, FromBits<T>(warp.registers[instruction.in[1 + i]][lane]));
    if (!place.history) return;
    for (History& word : std::span(place.history, kCount * sizeof(T) / 4)) {
      const int thread = warp.first_thread + lane;
      instruction.is_volatile ? races.Atomic(word, thread, changes)
                              : races.Write(word, thread, changes);
    }
  });
}

// F gives the new value from the old one and two operands; all but cas ignore the second.
template <class T, class F>
void Atomic(const Instruction& instruction, WarpState& warp, Mask lanes) {
  const Register& first = warp.registers[instruction.in[1]];
  const Register& second = warp.registers[instruction.in[instruction.num_in - 1]];
  ForEachAccess<T>(instruction, warp, lanes, 1, [&](int lane, Place place) {
    const T old = ValueAt<T>(place, 0);
    const bool changes =
        SetValueAt<T>(place, 0, F()(old, FromBits<T>(first[lane]), FromBits<T>(second[lane])));
    if (instruction.num_out > 0) warp.registers[instruction.out[0]][lane] = ToBits(old);
    if (!place.history) return;
    for (History& word : std::span(place.history, sizeof(T) / 4))
      warp.block.races.Atomic(word, warp.first_thread + lane, changes);
  });
}

template <class T, class F>
Operation AtomicOf(F /*update*/) {
  return Atomic<T, F>;
}

// The key is the operation and the type.
std::map<std::string, Operation> MakeAtomics() {
  std::map<std::string, Operation> atomics;
  const auto add_ordered = [&]<class T>(T, const std::string& type) {
    atomics["min" + type] = AtomicOf<T>([](T old, T a, T) { return std::min(old, a); });
    atomics["max" + type] = AtomicOf<T>([](T old, T a, T) { return std::max(old, a); });
  };
  const auto add_sized = [&]<class T>(T, const std::string& size) {
    add_ordered(T(), "u" + size);
    add_ordered(std::make_signed_t<T>(), "s" + size);
    atomics["addu" + size] = atomics["adds" + size] =
        AtomicOf<T>([](T old, T a, T) { return old + a; });
    atomics["andb" + size] = AtomicOf<T>([](T old, T a, T) { return old & a; });
    atomics["orb" + size] = AtomicOf<T>([](T old, T a, T) { return old | a; });
    atomics["exchb" + size] = AtomicOf<T>([](T, T a, T) { return a; });
    atomics["casb" + size] = AtomicOf<T>([](T old, T a, T b) { return old == a ? b : old; });
  };
  add_sized(uint32_t(), "32");
  add_sized(uint64_t(), "64");
  const auto sum = [](auto old, auto a, auto) { return old + a; };
  atomics["addf32"] = AtomicOf<float>(sum);
  atomics["addf64"] = AtomicOf<double>(sum);
  atomics["incu32"] =
      AtomicOf<uint32_t>([](auto old, auto a, auto) { return old >= a ? 0 : old + 1; });
  return atomics;
}

template <class T, int kCount>
Operation Transfer(const Instruction& instruction) {
  if (instruction.kind == Kind::kStore) return Store<std::make_unsigned_t<T>, kCount>;
  return instruction.space == Space::kParameter ? LoadParameter<T, kCount> : Load<T, kCount>;
}

template <class T>
Operation Transfer(const Instruction& instruction, int count) {
  return count == 1   ? Transfer<T, 1>(instruction)
         : count == 2 ? Transfer<T, 2>(instruction)
                      : Transfer<T, 4>(instruction);
}

// Only the size matters, and whether a load extends the sign.
Operation Transfer(const Instruction& instruction, int count, const std::string& type) {
  if (type == "s8") return Transfer<int8_t>(instruction, count);
  if (type == "s16") return Transfer<int16_t>(instruction, count);
  if (type == "s32") return Transfer<int32_t>(instruction, count);
  const std::string size = type.substr(1);
  if (size == "8") return Transfer<uint8_t>(instruction, count);
  if (size == "16") return Transfer<uint16_t>(instruction, count);
  if (size == "32") return Transfer<uint32_t>(instruction, count);
  return size == "64" ? Transfer<uint64_t>(instruction, count) : nullptr;
}

}  // namespace

std::optional<Instruction> FindMemoryInstruction(const std::vector<std::string>& words) {
  static const std::map<std::string, Operation> kAtomics = MakeAtomics();
  static const std::map<std::string, Space> kSpaces = {{"global", Space::kGlobal},
                                                       {"shared", Space::kShared},
                                                       {"local", Space::kLocal},
                                                       {"param", Space::kParameter}};
  static const std::set<std::string> kCacheHintsAndScopes = {"ca", "cg", "cs",  "lu",  "cv",
                                                             "wb", "wt", "cta", "gpu", "sys"};
  const std::string &name = words[0], &type = words.back();
  const bool is_atomic = name == "atom" || name == "red";
  if ((!is_atomic && name != "ld" && name != "st") || words.size() < 2) return std::nullopt;

  Instruction instruction{.kind = is_atomic      ? Kind::kAtomic
                                  : name == "ld" ? Kind::kLoad
                                                 : Kind::kStore,
                          .num_in = 1,
                          .num_out = name == "ld" || name == "atom"};
  int count = 1;
  for (const std::string& word : std::span(words).subspan(1, words.size() - 2)) {
    if (kSpaces.contains(word)) {
      instruction.space = kSpaces.at(word);
    } else if (!is_atomic && (word == "v2" || word == "v4")) {
      count = word[1] - '0';
    } else if (word == "nc") {
      instruction.is_read_only = true;
    } else if (word == "volatile" || word == "relaxed") {
      instruction.is_volatile = true;
    } else if (is_atomic && kAtomics.contains(word + type)) {
      instruction.run = kAtomics.at(word + type);
      instruction.num_in += word == "cas" ? 2 : 1;
    } else if (!kCacheHintsAndScopes.contains(word)) {
      return std::nullopt;
    }
  }
  if (name == "st") instruction.num_in += count;
  if (!is_atomic) instruction.run = Transfer(instruction, count, type);
  return instruction.run ? std::optional(instruction) : std::nullopt;
}

}  // namespace paddle_mini::ptx
